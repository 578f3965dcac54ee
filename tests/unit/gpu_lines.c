/* GPU drivers' lines, from text to episodes. */
#include "tests/unit/unit.h"

#include "user/base/text.h"
#include "user/diagnose/gpu/episodes.h"
#include "user/diagnose/gpu/gpu.h"
#include "user/host/nvidia_driver.h"
#include "user/klog/parse/gpu_log.h"
#include "user/words/words.h"

#define MMU_FAULT(address, type)                                                                             \
	"channel 0x00000004, intr 00000000. MMU Fault: ENGINE GRAPHICS GPC1 GPCCLIENT_T1_2 faulted "         \
	"@ " address ". Fault is of type " type
#define NULL_WRITE MMU_FAULT("0x0_00000000", "FAULT_PDE ACCESS_TYPE_VIRT_WRITE")
#define XID "NVRM: Xid (PCI:0000:65:00): "
#define OTHER_XID "NVRM: Xid (PCI:0000:66:00): "
#define SXID "nvidia-nvswitch0: SXid (PCI:0000:07:00.0): "
#define RESET_ASKED "154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"
#define AMD "amdgpu 0000:03:00.0: amdgpu: "

static struct fold *episodes;
static struct gpu_log gpu_log;
static uint64_t now;
static const char *owners_exe;

static void on_event(const struct gpu_event *event, void *context)
{
	struct finding finding = {.process.exe = owners_exe};

	diagnose_gpu_event(event, &finding);

	struct finding *placed = &gpu_episodes_add(&episodes, &gpu_log.cards, &finding).fold->finding;

	assert_true(finding_is_possible(placed->kind, placed->cause, placed->severity));
	describe(placed);
}

static void begin(void)
{
	folds_free(&episodes);
	gpu_log_release(&gpu_log);
	gpu_log = (struct gpu_log){.handle = on_event, .patience_ns = SECOND};
	now = SECOND;
	owners_exe = NULL;
}

printf_like(1, 2) static void logs(const char *format, ...)
{
	char message[1024];
	struct gpu_event part;
	va_list args;

	va_start(args, format);
	text_format_list(message, sizeof(message), format, args);
	va_end(args);

	enum gpu_part kind =
		gpu_line_parse(&(struct log_line){message, true, .place.time_ns = now += 1000}, &part);

	if (kind)
		gpu_log_add(&gpu_log, kind, &part);
}

static size_t episode_count(void)
{
	struct fold *fold;
	size_t count;

	gpu_log_flush(&gpu_log);
	LL_COUNT(episodes, fold, count);
	return count;
}

static const struct finding *only(void)
{
	assert_int_equal(episode_count(), 1);
	return &episodes->finding;
}

static const struct finding *finding_of(const char *line)
{
	begin();
	logs("%s", line);
	return only();
}

TEST(a_name_may_hold_commas_and_spaces)
{
	const struct gpu_event *event =
		&finding_of(XID "31, pid=77, name=a, b, " MMU_FAULT("0x7f00_00001000",
								    "FAULT_PTE ACCESS_TYPE_VIRT_READ"))
			 ->gpu.event;

	assert_string_equal(event->name, "a, b");
	assert_int_equal(event->host_pid, 77);
	assert_int_equal(event->address, 0x7f0000001000);
}

TEST(a_line_cut_anywhere_never_gives_a_wrong_figure)
{
	const char *whole =
		XID "31, pid=77, name=app, " MMU_FAULT("0x7f00_12345000", "FAULT_PTE ACCESS_TYPE_VIRT_READ");

	for (int length = 0; whole[length]; length++) {
		begin();
		logs("%.*s", length, whole);
		if (!episode_count())
			continue;

		const struct gpu_event *event = &only()->gpu.event;

		assert_true(event->xid == 31 && (!event->host_pid || event->host_pid == 77) &&
			    (!event->has_address || event->address == 0x7f0012345000));
	}
}

TEST(xids_are_classed)
{
	assert_int_equal(
		finding_of(XID "31, " MMU_FAULT("0x0_00001000", "FAULT_PDE ACCESS_TYPE_VIRT_WRITE"))->cause,
		CAUSE_NULL_POINTER);
	assert_int_equal(
		finding_of(XID "31, " MMU_FAULT("0x0_00001000", "FAULT_PDE ACCESS_TYPE_PHYS_WRITE"))->cause,
		CAUSE_UNKNOWN);
	assert_int_equal(
		finding_of(XID "31, " MMU_FAULT("0x7_00000000", "FAULT_RO_VIOLATION ACCESS_TYPE_VIRT_WRITE"))
			->cause,
		CAUSE_PROTECTION);
	assert_int_equal(finding_of(XID "79, GPU has fallen off the bus.")->cause, CAUSE_HARDWARE);
	assert_int_equal(finding_of(XID "45, pid=1, name=a, channel 0x00000004")->cause, CAUSE_FOLLOW_ON);
	assert_int_equal(finding_of(XID "120, GSP task exception: load access page fault")->kind,
			 KIND_GPU_ERROR);
	assert_int_equal(finding_of(XID "4000, new")->cause, CAUSE_UNKNOWN);
	for (unsigned xid = 0; xid < 300; xid++) {
		begin();
		logs(XID "%u, text", xid);
		assert_true(only()->gpu.event.xid == xid && ends_with(only()->words.advice, "."));
	}
}

TEST(whoever_was_calling_the_driver_is_not_blamed)
{
	const struct finding *timeout =
		finding_of(XID "119, pid=7, name=nvidia-smi, Timeout waiting for RPC from GSP!");

	assert_true(timeout->gpu.bystander && starts_with(timeout->words.summary, "GPU 0000:65:00 reported"));
	assert_null(gpu_episode_behind(episodes, &gpu_log.cards, &(struct gpu_user){.host_pid = 7}, now));
}

TEST(a_name_that_spells_an_xid_is_only_a_name)
{
	static const char *const quotes[] = {
		"app[7]: segfault at 0 ip 0000000000401000 sp 00007ffc00000000 error 6 in ",
		"NVRM: Xid ([7]: segfault at 0 ip 0000000000401000 sp 00007ffc00000000 error 6 in ",
		"Memory cgroup stats for /",
		"audit: type=1400 audit(1.2:3): name=\"",
		"process '/tmp/",
		"NVRM: API mismatch: the client has the version ",
	};

	begin();
	for (size_t i = 0; i < ARRAY_SIZE(quotes); i++)
		logs("%s" XID "79, GPU has fallen off the bus.", quotes[i]);
	assert_int_equal(episode_count(), 0);
	assert_int_equal(finding_of("NVRM: left unfinished " XID "79, text")->gpu.event.xid, 79);
}

TEST(the_lines_of_two_cards_may_interleave)
{
	begin();
	logs("NVRM: GPU at PCI:0000:66:00: GPU-11111111-2222-3333-4444-555555555555");
	logs(XID "13, Graphics SM Warp Exception on (GPC 0, TPC 1, SM 0): Misaligned Address");
	logs(OTHER_XID "13, Graphics SM Warp Exception on (GPC 0, TPC 1, SM 0): Illegal Instruction");
	logs(XID "13, pid=5, name=caller, Graphics Exception: ESR 0x504730=0xc00000e");
	logs(XID "13, pid=7, name=first, Graphics Exception: ChID 0008, Class 0000c6c0");
	logs(OTHER_XID "43, pid=8, name=second, Ch 00000008");
	logs(XID "45, pid=7, name=first, Ch 00000009");
	assert_int_equal(episode_count(), 2);

	const struct fold *second = episodes, *first = second->next;

	assert_true(first->finding.process.host_pid == 7 && first->finding.count == 3 &&
		    !first->finding.gpu.uuid[0]);
	assert_int_equal(first->followers->finding.gpu.event.xid, 45);
	assert_true(second->finding.process.host_pid == 8 &&
		    second->followers->finding.caused_by == &second->finding);
	assert_contains(second->finding.words.summary, "Illegal Instruction");
	assert_contains(second->finding.gpu.uuid, "GPU-1111");
}

TEST(a_follow_on_joins_only_what_can_have_caused_it)
{
	begin();
	logs(XID "31, pid=7, name=a, " NULL_WRITE);
	logs(XID "45, pid=8, name=b, Ch 00000009");
	logs(OTHER_XID "43, pid=7, name=a, Ch 00000009");
	now += 40 * SECOND;
	logs(XID RESET_ASKED);
	assert_int_equal(episode_count(), 4);
	assert_int_equal(episodes->finding.severity, SEVERITY_WARNING);
}

TEST(a_storm_of_any_shape_is_a_few_findings_with_exact_counts)
{
	uint64_t generator = test_seed();

	for (unsigned owners = 1; owners <= 10000; owners *= 100) {
		uint64_t total = 0;

		begin();
		for (int i = 0; i < 20000; i++)
			logs(XID "31, pid=%u, name=app, " MMU_FAULT("0x7f00_%05x000",
								    "FAULT_PTE ACCESS_TYPE_VIRT_READ"),
			     1 + (unsigned)next_random(&generator, owners),
			     (unsigned)next_random(&generator, 1 << 20));
		assert_in_range(episode_count(), 1, 7);
		for (const struct fold *fold = episodes; fold; fold = fold->next)
			total += fold->finding.count;
		assert_int_equal(total, 20000);
	}
}

static bool is_suspect_after(const char *card, const char *name)
{
	static unsigned pid;

	now += 600 * SECOND;
	logs("%s31, pid=%u, name=%s, " NULL_WRITE, card, ++pid, name);
	return episodes->finding.gpu.card_suspect;
}

TEST(a_card_is_suspect_when_unrelated_programs_fault_on_it_alone)
{
	begin();
	for (int run = 0; run < 5; run++)
		assert_false(is_suspect_after(XID, "trainer"));
	assert_false(is_suspect_after(OTHER_XID, "buggy") || is_suspect_after(XID, "buggy"));
	assert_false(is_suspect_after(XID, "ffmpeg"));
	assert_true(is_suspect_after(XID, "blender"));
	assert_contains(episodes->finding.words.summary, "the card is suspect");
	now += 25 * 3600 * SECOND;
	assert_false(is_suspect_after(XID, "game"));
}

TEST(the_workers_of_one_program_do_not_make_a_card_suspect)
{
	begin();
	assert_false(is_suspect_after(XID, "worker-9") || is_suspect_after(XID, "worker-10") ||
		     is_suspect_after(XID, "worker-11"));
	begin();
	owners_exe = "/opt/trainer";
	assert_false(is_suspect_after(XID, "loader") || is_suspect_after(XID, "forward") ||
		     is_suspect_after(XID, "backward"));
	owners_exe = "/usr/bin/ffmpeg";
	assert_false(is_suspect_after(XID, "loader"));
	owners_exe = "/usr/bin/blender";
	assert_true(is_suspect_after(XID, "loader"));
}

static bool dies_of_it(struct gpu_user user, uint64_t after_ns)
{
	return gpu_episode_behind(episodes, &gpu_log.cards, &user, now + after_ns);
}

TEST(a_death_is_tied_to_an_error_by_owner_kin_or_card)
{
	finding_of(XID "31, pid=7, name=a, " NULL_WRITE);
	assert_true(dies_of_it((struct gpu_user){.host_pid = 7}, SECOND));
	assert_false(dies_of_it((struct gpu_user){.host_pid = 7}, 2 * GPU_FAULT_TO_DEATH));
	assert_true(dies_of_it((struct gpu_user){8, 7, 0, GPU_DEVICE_UVM}, SECOND));
	assert_false(dies_of_it((struct gpu_user){8, 7, 0, 0}, SECOND));
	assert_false(dies_of_it((struct gpu_user){8, 7, now + 1, GPU_DEVICE_UVM}, SECOND));
	assert_false(dies_of_it((struct gpu_user){8, 1, 0, GPU_DEVICE_UVM}, SECOND));
	finding_of(XID "79, GPU has fallen off the bus.");
	gpu_cards_need(&gpu_log.cards, "0000:65:00")->minor = 3;
	assert_true(dies_of_it((struct gpu_user){8, 1, 0, 1 << 3}, SECOND));
	assert_false(dies_of_it((struct gpu_user){8, 1, 0, 1 << 2 | GPU_DEVICE_CONTROL}, SECOND));
}

TEST(a_process_that_starts_later_dies_only_of_an_error_that_goes_on)
{
	struct gpu_user heir = {7, 1, 2 * SECOND, GPU_DEVICE_UVM};

	finding_of(XID "31, pid=7, name=a, " NULL_WRITE);
	assert_false(dies_of_it(heir, 2 * SECOND));
	finding_of(XID "48, pid=6, name=a, Ch 00000008");
	assert_false(dies_of_it(heir, 2 * SECOND));
	now += 2 * SECOND;
	logs(XID "48, pid=7, name=b, Ch 00000009");
	assert_true(dies_of_it(heir, 0));
}

TEST(the_line_that_names_a_channel_names_the_owner)
{
	struct gpu_user other = {8, 1, 0, GPU_DEVICE_UVM};

	finding_of(XID "31, " NULL_WRITE);
	assert_true(dies_of_it(other, 0));
	logs(XID "43, pid=7, name=a, Ch 00000008");
	assert_int_equal(only()->process.host_pid, 7);
	assert_false(dies_of_it(other, 0));
	assert_true(dies_of_it((struct gpu_user){.host_pid = 7}, 0));

	finding_of(XID "31, " NULL_WRITE);
	now += 20 * SECOND;
	logs(XID "43, pid=7, name=a, Ch 00000008");
	assert_int_equal(only()->process.host_pid, 0);

	begin();
	logs(XID "94, pid=8, name=nvidia-smi, Contained: CE User Channel (0x9). RST: No, D-RST: No");
	logs(XID "94, pid=7, name=a, Ch 00000008");
	assert_true(only()->process.host_pid == 7 && only()->count == 2);
	assert_false(dies_of_it(other, 0));
}

TEST(a_request_for_recovery_follows_from_the_card_and_not_from_a_program)
{
	finding_of(XID "48, pid=6, name=a, Ch 00000008");
	logs(XID "109, pid=7, name=b, Ch 00000009, CTX SWITCH TIMEOUT");
	logs(XID "31, pid=8, name=c, " NULL_WRITE);
	logs(XID RESET_ASKED);
	assert_int_equal(episode_count(), 3);
	assert_true(episodes->next->next->followers && episodes->next->next->followers->finding.certain);

	finding_of(XID "109, pid=7, name=b, Ch 00000009, CTX SWITCH TIMEOUT");
	logs(XID RESET_ASKED);
	assert_contains(episodes->followers->finding.words.reading, "likely follows");

	finding_of(XID "31, pid=8, name=c, " NULL_WRITE);
	logs(XID RESET_ASKED);
	assert_true(episode_count() == 2 && episodes->finding.severity == SEVERITY_WARNING);
}

TEST(a_card_off_the_bus_is_one_error_in_any_wording)
{
	begin();
	logs("NVRM: GPU 0000:65:00.0: GPU has fallen off the bus.");
	logs(XID "79, GPU has fallen off the bus.");
	logs("NVRM: GPU at 0000:65:00.0 has fallen off the bus.");
	assert_true(only()->count == 1 && only()->gpu.event.xid == 79);
	begin();
	logs("NVRM: The NVIDIA GPU 0000:66:00.0 (PCI ID: 10de:2204)");
	assert_int_equal(episode_count(), 0);
	logs("NVRM: The NVIDIA GPU 0000:65:00.0");
	logs("NVRM: fallen off the bus and is not responding to commands.");
	assert_string_equal(only()->gpu.event.pci, "0000:65:00");
}

TEST(an_sxid_takes_three_lines)
{
	begin();
	logs("nvidia-nvswitch0: SXid (PCI:0000:07:00.0): 20034, Fatal, Link 30 LTSSM Fault Up");
	logs("nvidia-nvswitch0: SXid (PCI:0000:07:00.0): 20034, Severity 1 Engine instance 30");
	logs("nvidia-nvswitch0: SXid (PCI:0000:07:00.0): 20034, Data {0x0, 0x0}");
	assert_true(only()->count == 1 && only()->severity == SEVERITY_CRITICAL);
}

TEST(a_link_error_is_critical_only_if_it_is_fatal)
{
	static const struct {
		const char *line;
		enum severity severity;
	} errors[] = {
		{SXID "11012, Correctable, Link 3 Single bit ECC errors", SEVERITY_NOTICE},
		{SXID "22013, Non-fatal, Link 44 Minion Link DLREQ interrupt", SEVERITY_NOTICE},
		{SXID "12028, Severity 0 Engine instance 46 Sub-engine instance 00", SEVERITY_NOTICE},
		{SXID "22013, Data {0x2b, 0x0}", SEVERITY_WARNING},
		{SXID "10004, NVSWITCH Temperature 103C | TSENSE WARN Threshold 102C", SEVERITY_WARNING},
		{SXID "10005, NVSWITCH Temperature 70C | TSENSE WARN Threshold 102C", SEVERITY_NOTICE},
		{SXID "10006, text", SEVERITY_CRITICAL},
		{SXID "10007, IO failure", SEVERITY_WARNING},
		{XID "145, RLW_RXPIPE Nonfatal XC0 i0 Link 13 (0x0 0x8)", SEVERITY_WARNING},
		{XID "149, NETIR Fatal XC0 i0 Link -1 (0x0 0x0)", SEVERITY_CRITICAL},
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		const struct finding *error = finding_of(errors[i].line);

		assert_true(error->severity == errors[i].severity && error->count == 1);
		if (error->severity != SEVERITY_CRITICAL)
			assert_false(strstr(error->words.summary, "cannot") ||
				     strstr(error->words.advice, "reset"));
	}
}

TEST(the_later_lines_of_an_sxid_are_no_second_error)
{
	finding_of(SXID "20034, Fatal, Link 30 LTSSM Fault Up");
	logs(SXID "20034, Severity 1 Engine instance 30");
	assert_true(only()->count == 1 && only()->severity == SEVERITY_CRITICAL);
	finding_of(SXID "22013, Data {0x2b, 0x0}");
	logs(SXID "22013, Non-fatal, Link 44 Minion Link DLREQ interrupt");
	assert_true(only()->count == 1 && only()->severity == SEVERITY_NOTICE);
}

TEST(a_follow_on_that_names_its_cause_has_the_advice_for_that)
{
	const struct finding *cleared =
		finding_of(XID "45, pid=7, name=a, Ch 00000001 caused by previous Xid 149");

	assert_contains(cleared->words.reading, "Xid 149");
	assert_contains(cleared->words.advice, "link");
}

TEST(amdgpu_faults_of_each_generation)
{
	begin();
	logs(AMD "[gfxhub0] retry page fault (src_id:0 ring:0 vmid:8 pasid:1, for process a pid 1 b pid 70 "
		 "thread t u pid 71)");
	logs(AMD "  in page starting at address 0x00007f0000001000 from IH client 0x1b (UTCL2)");
	logs(AMD "VM_L2_PROTECTION_FAULT_STATUS:0x00840040");
	assert_true(only()->cause == CAUSE_PROTECTION && only()->process.host_pid == 70);
	assert_string_equal(only()->process.comm, "a pid 1 b");
	assert_string_equal(only()->process.thread, "t u");
	begin();
	logs(AMD "GPU fault detected: 146 0x0");
	logs(AMD "VM fault (0x0c, vmid 2, pasid 1) at page 256, read from 'TC0' (0x54433000) (8)");
	assert_int_equal(only()->gpu.event.address, 0x100000);
	begin();
	logs(AMD "ring gfx_0.0.0 timeout, signaled seq=1, emitted seq=2");
	logs(AMD " Process game pid 70 thread game pid 70");
	assert_int_equal(episode_count(), 0);
}

TEST(a_cards_description_gives_its_uuid_and_minor)
{
	struct gpu_card card;

	assert_true(card_parse_information(
		"Model: \t x\nGPU UUID: \t GPU-ab\nBus Location: \t 0000:65:00.0\nDevice Minor: \t 2\n",
		&card));
	assert_true(strcmp(card.pci, "0000:65:00") == 0 && strcmp(card.uuid, "GPU-ab") == 0 &&
		    card.minor == 2);
	assert_true(card_parse_information(
		"Model: \t x\nGPU UUID: \t GPU-????\nBus Location: \t 0000:65:00.0\n", &card));
	assert_true(!card.uuid[0] && card.minor == -1);
}

RUN_TESTS(CASE(a_name_may_hold_commas_and_spaces), CASE(a_line_cut_anywhere_never_gives_a_wrong_figure),
	  CASE(xids_are_classed), CASE(whoever_was_calling_the_driver_is_not_blamed),
	  CASE(a_name_that_spells_an_xid_is_only_a_name), CASE(the_lines_of_two_cards_may_interleave),
	  CASE(a_follow_on_joins_only_what_can_have_caused_it),
	  CASE(a_storm_of_any_shape_is_a_few_findings_with_exact_counts),
	  CASE(a_card_is_suspect_when_unrelated_programs_fault_on_it_alone),
	  CASE(a_death_is_tied_to_an_error_by_owner_kin_or_card),
	  CASE(a_card_off_the_bus_is_one_error_in_any_wording), CASE(an_sxid_takes_three_lines),
	  CASE(the_workers_of_one_program_do_not_make_a_card_suspect),
	  CASE(a_process_that_starts_later_dies_only_of_an_error_that_goes_on),
	  CASE(the_line_that_names_a_channel_names_the_owner),
	  CASE(a_request_for_recovery_follows_from_the_card_and_not_from_a_program),
	  CASE(a_link_error_is_critical_only_if_it_is_fatal),
	  CASE(the_later_lines_of_an_sxid_are_no_second_error),
	  CASE(a_follow_on_that_names_its_cause_has_the_advice_for_that),
	  CASE(amdgpu_faults_of_each_generation), CASE(a_cards_description_gives_its_uuid_and_minor))
