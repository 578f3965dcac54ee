#include "user/report/markup.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

static void put_escaped(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&'\"", *text))
			(void)fprintf(out, "&#%d;", *text);
		else
			(void)fputc(*text, out);
	}
}

void markup(FILE *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	for (const char *at = format; *at; at++) {
		if (*at != '%' || *++at == '%') {
			(void)fputc(*at, out);
		} else if (*at == 's') {
			put_escaped(out, va_arg(args, const char *));
		} else if (*at == 'c') {
			put_escaped(out, (char[]){(char)va_arg(args, int), '\0'});
		} else if (*at == 'd') {
			(void)fprintf(out, "%d", va_arg(args, int));
		} else if (*at == 'f') {
			(void)fprintf(out, "%.3f", va_arg(args, double));
		} else {
			assert(at[0] == 'z' && at[1] == 'u');
			(void)fprintf(out, "%zu", va_arg(args, size_t));
			at++;
		}
	}
	va_end(args);
}
