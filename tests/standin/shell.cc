// The stand-in libcuda and libcupti are only names. Their symbols are in the library that they
// need.
