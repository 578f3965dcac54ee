/* Whole files. Each function returns a negative errno if it fails. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

/* Reads the start of a small file as a string, and returns its length. */
int read_small_file(const char *path, char *buffer, size_t size);

/* The same from a descriptor, which it closes. That is -1, with errno set, if opening failed. */
int read_small_descriptor(int opened, char *buffer, size_t size);

int write_all(int fd, const char *bytes, size_t size);

/* What poll(2) says of one descriptor, and 0 if that fails. */
short poll_one(int fd, short events, int timeout_ms);

/* Writes a draft beside `path` and renames it, so that neither a reader nor a failure leaves half a file. */
int replace_file(const char *path, mode_t mode, const char *bytes, size_t size);

/* Removes the drafts of that file that a killed memtrace did not get to rename. */
void remove_drafts(const char *path);

/* A stream whose text is in `*text` once it is closed. The caller frees that. */
FILE *text_stream_open(char **text);
void text_stream_close(FILE *stream);
