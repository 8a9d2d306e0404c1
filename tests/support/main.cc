// Catch2 v2 has its main function in its header.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
