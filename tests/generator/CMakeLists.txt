# Generated CUDA programs that know their own truth.
