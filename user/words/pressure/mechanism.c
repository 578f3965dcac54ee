/* Words for memory that went in another way than by plain growth. Each way has its own cure. */
#include "user/words/pressure/pressure.h"

/* Ends the summary with the code that did it, if the sites show that. */
static void name_doer(struct finding *finding, const char *deed)
{
	const struct site *site = dominant_site(&finding->sites);

	if (site_can_be_changed(site) && site->bytes >= finding->filling.mechanism_bytes / 5)
		add_text(finding->words.summary, " that %s %s",
			 backtrace_name_and_line(site->stack, backtrace_culprit(site->stack, site->depth))
				 .text,
			 deed);
}

static void describe_page_tables(struct finding *finding, struct words *words, const char *otherwise)
{
	bool are_its_own = finding->kind == KIND_OOM_KILL &&
			   finding->oom.extras.page_tables >= finding->filling.mechanism_bytes / 2;

	add_text(words->summary, ", filled by %s of page tables", BYTES(finding->filling.mechanism_bytes));
	if (are_its_own)
		name_doer(finding, "made");
	add_text(words->reading,
		 "A process needs a page table for each %s of addresses in which it touches anything, "
		 "even by reading, and even if the memory is shared. Its resident size does not show them. ",
		 BYTES(HUGE_PAGE_BYTES));
	set_text(words->advice, "%s, or %s.",
		 are_its_own ? "Touch a smaller or denser range, or munmap what has been gone through"
			     : "Put large shared memory on huge pages, have fewer processes map it, or touch "
			       "a denser range",
		 otherwise);
}

static void describe_sockets(struct finding *finding, struct words *words, const char *otherwise)
{
	add_text(words->summary, ", filled by %s of socket buffers", BYTES(finding->filling.mechanism_bytes));
	add_text(words->reading,
		 "Data that waits in a socket is the kernel's memory, and no process's size shows it. ");
	set_text(words->advice,
		 "Find the full queues with ss -tuanm; then read faster, hold fewer connections, or lower "
		 "SO_RCVBUF and SO_SNDBUF (net.ipv4.tcp_rmem, tcp_wmem).");
}

static void describe_huge_pages(struct finding *finding, struct words *words, const char *otherwise)
{
	add_text(words->summary, ", filled by %s of barely used huge pages",
		 BYTES(finding->filling.mechanism_bytes));
	name_doer(finding, "touched");
	add_text(words->reading,
		 "With transparent huge pages, touching one byte takes %s. Of %u that were looked into, "
		 "%u were nearly all zeros. ",
		 BYTES(HUGE_PAGE_BYTES), finding->oom.huge_looked, finding->oom.huge_sparse);
	set_text(words->advice,
		 "Turn them off for that memory (madvise MADV_NOHUGEPAGE, prctl PR_SET_THP_DISABLE), or set "
		 "/sys/kernel/mm/transparent_hugepage/enabled to madvise.");
}

static void describe_copies(struct finding *finding, struct words *words, const char *otherwise)
{
	const struct filling *filling = &finding->filling;

	add_text(words->summary, ", filled by %s of copy-on-write pages", BYTES(filling->mechanism_bytes));
	name_doer(finding, "wrote to");
	add_text(words->reading,
		 "After a fork, each page that %s wrote to was copied, as %s still held the old one. "
		 "Neither one's resident size shows that. ",
		 filler_label(&filling->copier).text, filler_label(&filling->sharer).text);
	set_text(words->advice,
		 "Write to less of that memory while both live, end the child sooner, or leave room for two "
		 "copies: %s.",
		 otherwise);
}

bool describe_mechanism(struct finding *finding, const char *otherwise)
{
	static void (*const describers[MECHANISM_SHMEM + 1])(struct finding *, struct words *,
							     const char *) = {
		[MECHANISM_PAGE_TABLES] = describe_page_tables,
		[MECHANISM_SOCKETS] = describe_sockets,
		[MECHANISM_HUGE_PAGES] = describe_huge_pages,
		[MECHANISM_COPY_ON_WRITE] = describe_copies,
	};

	if (!describers[finding->filling.mechanism])
		return false;
	describers[finding->filling.mechanism](finding, &finding->words, otherwise);
	/* No keeper is looked for in that. */
	finding->gaps &= ~(GAP_FEW_SAMPLES | GAP_UNWRITTEN | GAP_FREES_UNSEEN | GAP_NO_WATCHPOINTS |
			   GAP_WATCHPOINTS_OFF);
	return true;
}
