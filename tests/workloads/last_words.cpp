// last_words SCENARIO: dies as the C and C++ libraries end a program, each with its own message.
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <unistd.h>
#include <vector>

#define SCENARIO extern "C" __attribute__((noinline)) void

static char *volatile block;
static volatile size_t too_long = 64;

SCENARIO double_free()
{
	block = static_cast<char *>(malloc(24));
	free(block);
	free(block);
}

SCENARIO corrupt_top()
{
	block = static_cast<char *>(malloc(40000));
	memset(block, 0xff, 40000 + too_long);
	block = static_cast<char *>(malloc(50000));
}

SCENARIO bad_pointer()
{
	block = static_cast<char *>(calloc(1, 64));
	block = block + 1;
	free(block);
}

SCENARIO smash()
{
	char local[16];

	block = local;
	memset(block, 'x', too_long);
	block = nullptr;
}

SCENARIO fortified()
{
	char local[16];

	memset(local, 'x', too_long);
	puts(local);
}

SCENARIO assertion()
{
	assert(too_long < 16);
}

SCENARIO uncaught()
{
	throw std::runtime_error("the password is hunter2");
}

SCENARIO bad_alloc()
{
	std::vector<char> huge(too_long << 50);

	puts(huge.data());
}

// As Rust's library writes it.
SCENARIO in_pieces()
{
	for (const char *piece : {"memory allocation of ", "4096", " bytes failed\n"})
		fputs(piece, stderr);
	for (int i = 0; i < 200; i++)
		fprintf(stderr, "%4d: a frame of a long backtrace\n", i);
	abort();
}

SCENARIO chatty()
{
	for (int i = 0; i < 500; i++)
		fprintf(stderr, "request %d had the token hunter2\n", i);
	double_free();
}

SCENARIO unfinished()
{
	fputs("logging in with hunter2... ", stderr);
	assertion();
}

SCENARIO closed()
{
	close(STDERR_FILENO);
	double_free();
}

SCENARIO handled()
{
	signal(SIGABRT, [](int) {
		for (int i = 0; i < 500; i++)
			fputs("a crash reporter's line\n", stderr);
		_exit(1);
	});
	double_free();
}

SCENARIO own_message()
{
	fputs("cannot log in with hunter2\n", stderr);
	abort();
}

SCENARIO moved_on()
{
	fputs("free(): invalid pointer\nthat was a child, which is started again\n", stderr);
	abort();
}

// As a build tool passes on what its children said.
SCENARIO relay()
{
	fputs("fatal error: stack overflow\njava.lang.OutOfMemoryError: Java heap space\nMemoryError\n"
	      "free(): invalid pointer\n",
	      stderr);
	exit(2);
}

// NOLINTNEXTLINE(bugprone-exception-escape): some scenarios die of one
int main(int argc, char **argv)
{
#define RUN(name)                                                                                            \
	if (argc > 1 && strcmp(argv[1], #name) == 0)                                                         \
	name()
	RUN(double_free);
	RUN(corrupt_top);
	RUN(bad_pointer);
	RUN(smash);
	RUN(fortified);
	RUN(assertion);
	RUN(uncaught);
	RUN(bad_alloc);
	RUN(in_pieces);
	RUN(chatty);
	RUN(closed);
	RUN(unfinished);
	RUN(handled);
	RUN(own_message);
	RUN(moved_on);
	RUN(relay);
}
