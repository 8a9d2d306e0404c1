#include <unistd.h>

extern "C" [[noreturn]] void LeaveAtOnce(int status) { _exit(status); }
