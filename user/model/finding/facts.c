#include "user/model/finding/facts.h"

#include "user/base/date.h"
#include "user/model/finding/fields.h"

#define MOST_NAMED_VALUES 256

const char *deed_key(unsigned deed)
{
	return NAME_AMONG(deed, "mapped", "protected", "freed", "remapped");
}

unsigned value_named(const char *(*name)(unsigned value), const char *text, unsigned otherwise)
{
	for (unsigned value = 0; value < MOST_NAMED_VALUES; value++)
		if (name(value) && strcmp(name(value), text) == 0)
			return value;
	return otherwise;
}

/* Members have any width, and both architectures are little-endian. */
static uint64_t load(const struct finding *finding, struct member member)
{
	uint64_t value = 0;

	memcpy(&value, (const char *)finding + member.at, smaller(member.size, sizeof(value)));
	return value;
}

static void store(struct finding *finding, struct member member, uint64_t value)
{
	memcpy((char *)finding + member.at, &value, smaller(member.size, sizeof(value)));
}

static uint64_t range_start(const struct finding *finding, struct member end)
{
	return load(finding, (struct member){end.at - end.size, end.size});
}

/* Returns whether there is anything to state. */
static bool state(struct fact *fact, const char *key, enum fact_form form, const char *text)
{
	fact->key = key;
	fact->form = form;
	fact->number = form == FACT_NUMBER ? strtod(text, NULL) : 0;
	set_text(fact->text, "%s", text);
	return fact->text[0];
}

static bool state_field(const struct finding *finding, const struct field *field, struct fact *fact)
{
	uint64_t value = load(finding, field->member);
	const char *key = field->key;

	if ((field->when && !field->when(finding)) ||
	    !(field->known.size ? load(finding, field->known) : field->always || value))
		return false;
	switch (field->type) {
	case FIELD_TEXT:
		return state(fact, key, FACT_TEXT, (const char *)finding + field->member.at);
	case FIELD_STRING:
		return state(fact, key, FACT_TEXT, (const char *)(uintptr_t)value);
	case FIELD_NAME:
		return state(fact, key, FACT_TEXT, field->name((unsigned)value) ?: "");
	case FIELD_ADDRESS:
		return state(fact, key, FACT_TEXT, ADDRESS(value));
	case FIELD_DATE:
		return state(fact, key, FACT_TEXT, date_figure(value).text);
	case FIELD_FLAG:
		return state(fact, key, FACT_FLAG, "true");
	case FIELD_SECONDS:
		return state(fact, key, FACT_NUMBER, figure_format("%.6f", (double)value / SECOND).text);
	case FIELD_LENGTH:
		value -= range_start(finding, field->member);
		break;
	case FIELD_MILLISECONDS:
		value /= MILLISECOND;
		break;
	case FIELD_NUMBER:
		break;
	}
	return state(fact, key, FACT_NUMBER,
		     figure_format("%" PRIu64, smaller(value, LARGEST_EXACT_NUMBER)).text);
}

static void state_saved(const struct saved_fact *saved, struct fact *fact)
{
	state(fact, saved->key, saved->form, saved->text);
}

static const struct field *next_field(enum kind kind, struct fact_cursor *cursor)
{
	for (; cursor->table < FIELD_TABLES; cursor->table++, cursor->row = 0)
		if (field_table(kind, cursor->table)[cursor->row].key)
			return &field_table(kind, cursor->table)[cursor->row++];
	return NULL;
}

bool next_fact(const struct finding *finding, struct fact_cursor *cursor, struct fact *fact)
{
	if (finding->saved) {
		if (cursor->row < finding->saved_count)
			state_saved(&finding->saved[cursor->row], fact);
		return cursor->row++ < finding->saved_count;
	}
	for (const struct field *field; (field = next_field(finding->kind, cursor));)
		if (state_field(finding, field, fact))
			return true;
	return false;
}

static const struct saved_fact *find_saved(const struct finding *finding, const char *key)
{
	for (size_t i = 0; i < finding->saved_count; i++)
		if (strcmp(finding->saved[i].key, key) == 0)
			return &finding->saved[i];
	return NULL;
}

struct fact finding_fact(const struct finding *finding, const char *key)
{
	const struct saved_fact *saved = finding ? find_saved(finding, key) : NULL;
	struct fact_cursor cursor = {0};
	struct fact fact = {0};

	if (saved)
		state_saved(saved, &fact);
	if (saved || !finding || finding->saved)
		return fact;
	while (next_fact(finding, &cursor, &fact))
		if (strcmp(fact.key, key) == 0)
			return fact;
	return (struct fact){0};
}

bool fact_is(const struct finding *finding, const char *key, const char *text)
{
	return strcmp(fact_text(finding, key), text) == 0;
}

/* A value of another type than the field's leaves the member as it was. */
static void restore_field(struct finding *finding, const struct field *field, const struct saved_fact *saved)
{
	double number = saved->form == FACT_NUMBER ? strtod(saved->text, NULL) : -1;
	uint64_t value = (uintptr_t)saved->text;
	bool fits = true;

	switch (field->type) {
	case FIELD_TEXT:
		text_format((char *)finding + field->member.at, field->member.size, "%s", saved->text);
		return;
	case FIELD_STRING:
		break;
	case FIELD_NAME:
		value = value_named(field->name, saved->text, UINT_MAX);
		fits = value != UINT_MAX;
		break;
	case FIELD_ADDRESS:
		fits = parse_address(saved->text, &value);
		break;
	case FIELD_DATE:
		fits = parse_date(saved->text, &value);
		break;
	case FIELD_FLAG:
		value = strcmp(saved->text, "true") == 0;
		break;
	default:
		number *= field->type == FIELD_SECONDS	      ? SECOND
			  : field->type == FIELD_MILLISECONDS ? MILLISECOND
							      : 1;
		fits = number >= 0 && number < (double)INT64_MAX;
		value = fits ? (uint64_t)number : 0;
		value = add_capped(value,
				   field->type == FIELD_LENGTH ? range_start(finding, field->member) : 0);
	}
	if (fits)
		store(finding, field->member, value);
	if (fits && field->known.size == sizeof(bool))
		store(finding, field->known, true);
}

void finding_restore(struct finding *finding)
{
	struct fact_cursor cursor = {0};

	for (const struct field *field; (field = next_field(finding->kind, &cursor));) {
		const struct saved_fact *saved = find_saved(finding, field->key);

		if (saved)
			restore_field(finding, field, saved);
	}
}
