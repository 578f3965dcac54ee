#pragma once

/* A new, clean string: the name that the programmer wrote, from an untrusted C, C++ or Rust symbol. */
char *demangle(const char *symbol);
