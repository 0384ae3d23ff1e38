#include "apps/launcher.h"
#include "programs/dsh/builtins.h"

int main(int argc, char** argv) { return dsh::launch({argv + 1, argv + argc}, dsh::builtins, DSH_VERSION); }
