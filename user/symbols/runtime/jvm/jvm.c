#include "user/symbols/runtime/jvm/jvm.h"

const struct language jvm_language = {jvm_inspect, jvm_name, jvm_read, jvm_census};
