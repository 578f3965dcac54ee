#include "user/host/nvidia_driver.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/file.h"
#include "user/base/scan.h"
#include "user/host/proc.h"

#define CARDS "/proc/driver/nvidia/gpus/*/information"
#define SURVEY_PATIENCE_MS 200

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

__attribute__((noreturn)) static void survey_cards(int answer, const glob_t *files)
{
	char text[4096];
	struct gpu_card card;

	/* If it hangs, it must not keep the probes attached or a pipeline open. */
	if (dup2(answer, STDIN_FILENO) < 0 || close_range(STDOUT_FILENO, ~0U, 0))
		_exit(1);
	for (size_t i = 0; i < files->gl_pathc; i++)
		if (read_small_file(files->gl_pathv[i], text, sizeof(text)) > 0 &&
		    card_parse_information(text, &card) && write(STDIN_FILENO, &card, sizeof(card)) < 0)
			break;
	_exit(0);
}

void card_survey_stop(struct card_survey *survey)
{
	if (survey->answer)
		(void)close(survey->answer);
	survey->answer = 0;
}

void card_survey_start(struct card_survey *survey)
{
	cleanup(globfree) glob_t files = {0};
	int ends[2];

	if (survey->child > 0 || glob(CARDS, 0, NULL, &files) || pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return;
	survey->child = fork();
	if (!survey->child)
		survey_cards(ends[1], &files);
	(void)close(ends[1]);
	card_survey_stop(survey);
	survey->answer = ends[0];
	(void)poll(&(struct pollfd){.fd = survey->answer}, 1, SURVEY_PATIENCE_MS);
}

void card_survey_collect(struct card_survey *survey, struct gpu_cards *cards)
{
	struct gpu_card found;
	ssize_t length = 0;

	while (survey->answer && (length = read(survey->answer, &found, sizeof(found))) == sizeof(found)) {
		struct gpu_card *card = gpu_cards_need(cards, found.pci);

		if (card)
			card->minor = found.minor;
		if (card && found.uuid[0])
			set_text(card->uuid, "%s", found.uuid);
	}
	if (length >= 0 || errno != EAGAIN)
		card_survey_stop(survey);
	if (survey->child > 0 && waitpid(survey->child, NULL, WNOHANG))
		survey->child = 0;
}
