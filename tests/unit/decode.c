/* From the probes' records to the model's events. */
#include "tests/unit/unit.h"

#include "tests/unit/wire_sizes.h"
#include "user/model/stack/stack.h"
#include "user/probes/decode.h"

static struct call_event heard;
static uint64_t heard_ip;

static void hear_call(const struct event *event, void *context)
{
	heard = *(const struct call_event *)event;
	heard_ip = event->stack ? event->stack->copy->ip : 0;
}

static void send_stack(struct decoder *decoder, uint32_t tid, uint64_t ticket, uint64_t ip)
{
	auto_free struct wire_stack *record = must_calloc(1, sizeof(*record) + PAGE);

	*record = (struct wire_stack){
		{WIRE_STACK, .host_tid = tid, .time_ns = ticket}, .ip = ip, .sp = 64, .pages = 1};
	decode_record(decoder, &record->header);
}

static uint64_t ip_of_call(struct decoder *decoder, uint32_t tid, uint64_t ticket)
{
	struct wire_call record = {{WIRE_CALL, .host_tid = tid}, {.ticket = ticket}, .mappings = 7};

	decode_record(decoder, &record.header);
	assert_int_equal(heard.header.kind, EVENT_CALL);
	assert_int_equal(heard.mappings, 7);
	return heard_ip;
}

TEST(a_stack_goes_to_its_own_threads_record_and_only_once)
{
	static struct decoder decoder = {.handle = hear_call};

	send_stack(&decoder, 1, 500, 0x1000);
	send_stack(&decoder, 2, 500, 0x2000);
	send_stack(&decoder, 3, 600, 0x3000);
	assert_int_equal(ip_of_call(&decoder, 1, 500), 0x1000);
	assert_int_equal(ip_of_call(&decoder, 2, 500), 0x2000);
	assert_int_equal(ip_of_call(&decoder, 2, 500), 0);
	assert_int_equal(ip_of_call(&decoder, 3, 0), 0);
	decoder_release(&decoder);
}

TEST(a_record_that_is_too_short_for_its_kind_is_none)
{
	struct wire_mapping mapping = {.header.kind = WIRE_MAPPING};

	assert_int_equal(record_size(&mapping.header, sizeof(mapping)),
			 offsetof(struct wire_mapping, file_offset));
	mapping.area.traits = AREA_PATHS;
	assert_int_equal(record_size(&mapping.header, sizeof(mapping)), sizeof(mapping));
	assert_int_equal(record_size(&mapping.header, sizeof(mapping.header)), SIZE_MAX);
	mapping.header.kind = WIRE_KINDS;
	assert_int_equal(record_size(&mapping.header, sizeof(mapping)), SIZE_MAX);
}

RUN_TESTS(CASE(a_stack_goes_to_its_own_threads_record_and_only_once),
	  CASE(a_record_that_is_too_short_for_its_kind_is_none))
