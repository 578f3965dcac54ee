#include "user/symbols/runtime/language.h"

const struct language v8_language = {0};
