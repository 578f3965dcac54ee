#include "user/host/nvidia_driver.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/base/scan.h"
#include "user/host/nvml.h"
#include "user/host/proc.h"

#define CARDS "/proc/driver/nvidia/gpus/*/information"

_Static_assert(sizeof(struct gpu_card) <= PIPE_BUF, "a card is written in one piece");

uint64_t module_instance(const char *name)
{
	char path[PATH_MAX], state[16];
	struct stat status;

	set_text(path, "/sys/module/%s/initstate", name);
	if (stat(path, &status) || read_small_file(path, state, sizeof(state)) <= 0)
		return 0;
	return starts_with(state, "live") ? status.st_ino : 0;
}

bool card_parse_information(const char *text, struct gpu_card *card)
{
	const char *pci = text_after(text, "\nBus Location:"), *uuid = text_after(text, "\nGPU UUID:");
	uint64_t minor;

	*card = (struct gpu_card){.minor = -1};
	scan_spaces(&pci);
	scan_spaces(&uuid);
	/* A card that has never been started has question marks for digits. */
	if (uuid && strcspn(uuid, "?") >= strcspn(uuid, "\n"))
		copy_until(card->uuid, sizeof(card->uuid), uuid, " \n");
	if (decimal_after(text, "\nDevice Minor:", &minor) && minor < GPU_DEVICE_MINORS)
		card->minor = (int)minor;
	return scan_pci(&pci, false, card->pci);
}

static void answer_with(const struct gpu_card *card)
{
	if (write(STDIN_FILENO, card, sizeof(*card)) < 0)
		_exit(1);
}

static void describe_cards(const glob_t *files)
{
	char text[4096];
	struct gpu_card card;

	for (size_t i = 0; i < files->gl_pathc; i++)
		if (read_small_file(files->gl_pathv[i], text, sizeof(text)) > 0 &&
		    card_parse_information(text, &card))
			answer_with(&card);
}

static void measure_cards(const struct gpu_cards *known, uint64_t chosen)
{
	if (!nvml_open())
		return;
	for (size_t i = 0; i < known->count; i++) {
		struct gpu_card card = {.minor = known->card[i].minor};

		if (!(chosen >> i & 1))
			continue;
		set_text(card.pci, "%s", known->card[i].pci);
		nvml_read_card(&card);
		answer_with(&card);
	}
	nvml_close();
}

/* If it hangs, it must not keep the probes attached or a pipeline open. */
static bool keep_only(int answer)
{
	if (dup2(answer, STDIN_FILENO) < 0 || close_range(STDOUT_FILENO, ~0U, 0))
		return false;
	/* Or NVML's devices would take the places of the standard outputs. */
	return open("/dev/null", O_WRONLY) == STDOUT_FILENO && dup(STDOUT_FILENO) == STDERR_FILENO;
}

void card_survey_stop(struct card_survey *survey)
{
	if (survey->answer)
		(void)close(survey->answer);
	survey->answer = 0;
}

bool card_survey_start(struct card_survey *survey, const struct gpu_cards *known, uint64_t chosen)
{
	cleanup(globfree) glob_t files = {0};
	int ends[2];

	if (survey->child > 0 || (!known && glob(CARDS, 0, NULL, &files)) ||
	    pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return false;
	survey->child = fork();
	if (!survey->child) {
		if (!keep_only(ends[1]))
			_exit(1);
		if (known)
			measure_cards(known, chosen);
		else
			describe_cards(&files);
		_exit(0);
	}
	(void)close(ends[1]);
	card_survey_stop(survey);
	survey->answer = ends[0];
	return true;
}

void card_survey_wait(const struct card_survey *survey, int most_ms)
{
	if (survey->answer)
		(void)poll(&(struct pollfd){.fd = survey->answer}, 1, most_ms);
}

bool card_survey_next(struct card_survey *survey, struct gpu_card *found)
{
	ssize_t length = survey->answer ? read(survey->answer, found, sizeof(*found)) : 0;

	if (length == sizeof(*found))
		return true;
	if (length >= 0 || errno != EAGAIN)
		card_survey_stop(survey);
	if (survey->child > 0 && waitpid(survey->child, NULL, WNOHANG))
		survey->child = 0;
	return false;
}
