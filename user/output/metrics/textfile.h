/* --textfile: keeps the metrics in a file. */
#pragma once

#include "user/output/output.h"

output_opener textfile_open;
