#include "user/symbols/elf/lookup.h"

/* Or libiberty declares a basename() of its own. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#define SYMBOL_SIZE 2048

char *demangle(const char *symbol)
{
	/* A symbol version, and the marks of the pieces that compilers make of one function. */
	static const char *const suffixes[] = {"@",	      ".cold",	    ".part.", ".isra.",
					       ".constprop.", ".lto_priv.", ".llvm."};
	char bare[SYMBOL_SIZE];

	/* glibc's own alias for each of its functions. */
	set_text(bare, "%s", symbol + (starts_with(symbol, "__GI_") ? strlen("__GI_") : 0));
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *suffix = strstr(bare, suffixes[i]);
		bool whole_word =
			suffix && (strcmp(suffixes[i], ".cold") != 0 || strchr(".", suffix[strlen(".cold")]));

		if (whole_word && suffix != bare)
			*suffix = '\0';
	}

	auto_free char *readable = cplus_demangle(bare, DMGL_AUTO | DMGL_ANSI);

	return text_clean_copy(readable ?: bare);
}
