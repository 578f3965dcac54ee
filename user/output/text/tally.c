/* How explain ends: what was read, and after a long log a table of what was in it. */
#include "user/output/text/page.h"
#include "user/output/text/text.h"
#include "user/words/trace.h"

#define FINDINGS_WITHOUT_TABLE 3
#define SHOWN_ROWS 40

static void write_row(const struct output *output, bool with_host, const char *const cells[5])
{
	struct page page = {.output = output};

	set_text(page.text, "%8s  %-34s %-16s %-*s%s\n", cells[0], cells[1], cells[2], with_host ? 13 : 0,
		 cells[3], with_host ? cells[4] : "");
	page_write(&page);
}

static uint64_t write_table(const struct output *output, const struct log_tally *tally)
{
	uint64_t left_out = tally->findings_left_out, shown = 0;

	sink_write(output->sink, "\n", 1);
	write_row(output, tally->has_hosts,
		  (const char *const[]){"Findings", "Kind", "Process", "GPU", "Host"});
	for (const struct tally_row *row = tally->rows; row; row = row->hh.next) {
		const struct tally_key *key = &row->key;
		char kind[64];

		if (shown++ >= SHOWN_ROWS && !output->verbose) {
			left_out += row->findings;
			continue;
		}
		set_text(kind, "%s/%s", kind_name(key->kind), cause_name(key->cause));
		if (key->xid)
			add_text(kind, " %u", key->xid);
		write_row(output, tally->has_hosts,
			  (const char *const[]){COUNT(row->findings), kind, key->name[0] ? key->name : "-",
						key->pci[0] ? key->pci : "-",
						key->host[0] ? key->host : "-"});
	}
	return left_out;
}

void text_tally(const struct output *output, const struct log_tally *tally)
{
	struct page page = {.output = output};
	uint64_t left_out = tally->findings > FINDINGS_WITHOUT_TABLE ? write_table(output, tally) : 0;
	struct sheet sheet;

	if (left_out)
		add_text(page.text, "%8s  others\n", COUNT(left_out));
	tally_sheet(&sheet, tally);
	page_add(&page, &sheet, SEVERITY_NOTICE);
	page_write(&page);
}
