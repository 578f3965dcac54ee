/*
 * The incident store: a folder of JSON Lines, as --json writes them. Findings go into the newest file. When
 * that is full each file moves one place down, and the last is dropped.
 */
#pragma once

#include "user/output/output.h"

output_opener store_open;
