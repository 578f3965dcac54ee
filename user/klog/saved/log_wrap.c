#include "user/klog/saved/log_wrap.h"

#include <ctype.h>
#include <string.h>

#include "user/base/scan.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/klog/parse/log_marker.h"

static bool ends_inside_module(const char *crash)
{
	const char *module = text_after(crash, " in ");

	return module && !strchr(module, ']');
}

/* No error code of a segfault is below 4. */
static bool crash_lacks_its_end(const char *crash)
{
	const char *code = text_after(crash, " error");

	if (ends_inside_module(crash) || ends_with(crash, " in"))
		return true;
	if (!code)
		return !starts_with(crash, "]: unhandled");
	return !code[0] || (code[0] == ' ' && code[1] >= '1' && code[1] < '4' && !code[2]);
}

static bool lacks_its_end(const char *text, struct log_marker marker)
{
	if (marker.subject == LOG_NVIDIA)
		return strstr(text, "): 31,") && !strstr(text, "ACCESS_TYPE_") && !strstr(text, "engmask");
	if (marker.subject == LOG_CRASH)
		return crash_lacks_its_end(marker.at);
	return marker.subject == LOG_OOM && !text_after(text_after(text, "file-rss:"), "kB") &&
	       !strstr(text, "sacrifice child");
}

/* A terminal wraps anywhere, and in none of these lines do two bare numbers follow each other. */
static bool splits_a_number(const char *text, const char *next)
{
	const char *end = text + strlen(text), *start = end, *after = next + strspn(next, HEX_DIGITS);

	while (start > text && isxdigit((unsigned char)start[-1]))
		start--;
	if (start == end || start == text || after == next)
		return false;
	return (!isalpha((unsigned char)start[-1]) || start[-1] == 'x') &&
	       (!isalpha((unsigned char)*after) || starts_with(after, "kB"));
}

/* "journalctl -b -0:" */
static bool is_heading(const char *text)
{
	return ends_with(text, ":") && !strpbrk(text, ",()=");
}

const char *log_wrap_seam(const char *text, bool has_prefix, const char *next)
{
	struct log_marker marker = log_marker_first(text);
	char seam[128];

	if (!text[0] || !next[0])
		return NULL;
	if (!marker.subject) {
		set_text(seam, "%s %.60s", text + subtract_capped(strlen(text), 60), next);
		return log_marker_first(seam).at ? " " : NULL;
	}
	if (marker.subject == LOG_OOM && !strstr(text, "Kill") && !strstr(text, "ut of memory:"))
		return NULL;
	if (marker.subject == LOG_CRASH && ends_inside_module(marker.at))
		return "";
	if (lacks_its_end(text, marker))
		return splits_a_number(text, next) ? "" : " ";
	if (strchr(",:@", text[strlen(text) - 1]))
		return " ";

	/* The prose around a quotation begins with a capital. */
	bool goes_on = islower((unsigned char)*next) || isdigit((unsigned char)*next) || *next == '(';

	return has_prefix && goes_on && !is_heading(next) ? " " : NULL;
}

bool log_wrap_awaits_module(const char *text)
{
	struct log_marker marker = log_marker_first(text);

	return marker.subject == LOG_CRASH && !strstr(marker.at, " in ");
}
