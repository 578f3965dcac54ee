#include "user/symbols/runtime/language.h"

const struct language jvm_language = {0};
