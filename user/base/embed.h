/* Builds a file of the source tree into the program. The Makefile must list it as a prerequisite. */
#pragma once

/* Defines the string `name`. */
#define EMBED(name, path)                                                                                    \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");              \
	extern const char name[]                                                                             \
		__attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */
