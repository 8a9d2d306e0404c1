// The full names are as GCC's demangler, or nsys, spells those of each library.

#include "lib/base/short_names.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lib/base/range_names.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using impl::KernelName;

std::vector<KernelName> NamedTogether(const std::vector<std::string>& full_names) {
  std::vector<KernelName> names;
  names.reserve(full_names.size());
  for (const std::string& full : full_names) names.push_back(KernelName::Of(full));
  impl::GiveShortNames(names);
  return names;
}

// Each short name must also select its own kernel alone, and be known for it without the others.
void CheckShortNames(const std::vector<std::pair<std::string, std::string>>& expected) {
  std::vector<std::string> full_names;
  full_names.reserve(expected.size());
  for (const auto& [brief, full] : expected) full_names.push_back(full);
  const std::vector<KernelName> names = NamedTogether(full_names);
  std::reverse(full_names.begin(), full_names.end());
  const std::vector<KernelName> reversed = NamedTogether(full_names);
  for (std::size_t i = 0; i < names.size(); ++i) {
    CAPTURE(names[i].full);
    CHECK(names[i].brief == expected[i].first);
    CHECK(reversed[names.size() - 1 - i].brief == names[i].brief);
    std::vector<bool> only_it(names.size());
    only_it[i] = true;
    CHECK(impl::MatchKernels(names, names[i].brief) == only_it);
    CHECK(impl::MatchKernels(NamedTogether({names[i].mangled}), names[i].brief).front());
  }
}

TEST_CASE("a lambda's kernel is named for the function that holds it") {
  const auto stream = [](const std::string& method) {
    return "void for_each_kernel<CUDAStream<double>::" + method +
           "()::{lambda(unsigned long)#1}>(unsigned long)";
  };
  const auto kokkos = [](const std::string& functor) {
    return "void Kokkos::Impl::cuda_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<" +
           functor + ", Kokkos::RangePolicy<Kokkos::Cuda>, Kokkos::Cuda> >()";
  };
  CheckShortNames(
      {{"for_each_kernel<triad>", stream("triad")},
       {"for_each_kernel<copy>", stream("copy")},
       {"cuda_parallel_launch_local_memory<main, lambda#1>", kokkos("main::{lambda(int)#1}")},
       {"cuda_parallel_launch_local_memory<main, lambda#2>", kokkos("main::{lambda(int)#2}")},
       {"cuda_parallel_launch_local_memory<Stencil>", kokkos("app::Stencil<int>")},
       {"forall_cuda<daxpy>",
        "void RAJA::policy::cuda::impl::forall_cuda_kernel<256ul, "
        "RAJA::Iterators::numeric_iterator<long, long, long*>, "
        "daxpy(double*, int)::{lambda(long)#1}, long>(long)"},
       {"launch<relax>",
        "void launch<__nv_dl_wrapper_t<__nv_dl_tag<void (*)(float*), &(relax(float*)), 1u>, "
        "float*> >(int)"}});
}

TEST_CASE(
    "a library's general kernel is named for its operation, and its type where that differs") {
  const auto torch = [](const std::string& functor) {
    return "void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<" +
           functor + " >(at::TensorIteratorBase&, " + functor + " const&)::{lambda(int)#1}>(int)";
  };
  const auto multiply = [&](const std::string& type) {
    return torch("at::native::BinaryFunctor<" + type + ", " + type + ", " + type +
                 ", at::native::binary_internal::MulFunctor<float> >");
  };
  const auto thrust = [](const std::string& functor) {
    return "void cub::CUB_200500_900_NS::detail::for_each::static_kernel<"
           "cub::CUB_200500_900_NS::detail::for_each::policy_hub_t::policy_350_t, long, "
           "thrust::cuda_cub::" +
           functor + " >(long)";
  };
  CheckShortNames(
      {{"elementwise<MulFunctor, bf16>", multiply("c10::BFloat16")},
       {"elementwise<MulFunctor, float>", multiply("float")},
       {"elementwise<neg, half>",
        torch("at::native::neg_kernel_cuda(at::TensorIteratorBase&)::{lambda()#2}::operator()() "
              "const::{lambda(c10::Half)#1}")},
       {"vectorized_elementwise<tanh>",
        "void at::native::vectorized_elementwise_kernel<(int)4, "
        "at::native::<unnamed>::tanh_kernel_cuda(at::TensorIteratorBase &)::[lambda() (instance "
        "2)]::operator ()() const::[lambda(float) (instance 1)], std::array<char *, (unsigned "
        "long)2>>(int, T2, T3)"},
       {"static_kernel<saxpy>",
        thrust("__transform::unary_transform_f<thrust::device_ptr<float>, saxpy>")},
       {"static_kernel<__fill>", thrust("__fill::functor<thrust::device_ptr<float>, float>")},
       {"DeviceRadixSortOnesweepKernel",
        "void cub::detail::DeviceRadixSortOnesweepKernel<cub::detail::policy_hub<unsigned "
        "int>::Policy1000, (cub::SortOrder)0, cub::detail::identity_decomposer_t>(int*)"},
       {"device_kernel<GemmUniversal>",
        "void cutlass::device_kernel<cutlass::gemm::kernel::GemmUniversal<cute::tuple<int, int>, "
        "cutlass::gemm::collective::CollectiveMma<cute::TiledMMA<cute::C<2> > > > >(int)"}});
}

TEST_CASE("long generated names keep the words that differ") {
  const auto gemm = [](const std::string& layout, const std::string& split) {
    return "sm90_xmma_gemm_f32f32_tf32f32_f32_" + layout +
           "_n_tilesize128x128x32_warpgroupsize1x1x1_execute_segment_k_" + split +
           "_kernel__5x_cublas";
  };
  const std::string fused = "triton_poi_fused__to_copy_add_arange_cat_cos_index_mul_neg_sin_view_";
  CheckShortNames({{"sm90_xmma_gemm_f32f32_tf32f32_f32_nt_n..on..", gemm("nt", "on")},
                   {"sm90_xmma_gemm_f32f32_tf32f32_f32_nt_n..off..", gemm("nt", "off")},
                   {"sm90_xmma_gemm_f32f32_tf32f32_f32_nn_n..", gemm("nn", "off")},
                   {"triton_poi_fused__to_copy_add_arange_cat_cos_index..3", fused + "3"},
                   {"triton_poi_fused__to_copy_add_arange_cat_cos_index..4", fused + "4"},
                   {"input_reduce_fusion_16", "input_reduce_fusion_16"},
                   {"ncclDevKernel_AllReduce_Sum_f32_RING_LL",
                    "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"}});
}

TEST_CASE("a name that is too long to demangle is shortened from its mangled form") {
  const auto convolution = [](const std::string& tile) {
    return "_ZN7cutlass6KernelINS_4conv6kernel23ImplicitGemmConvolutionINS_"
           "4gemm9GemmShapeILi64ELi" +
           tile + "EEENS_6half_tE5000" + std::string(5000, 'x') + "EEEEvNT_6ParamsE";
  };
  CheckShortNames({{"Kernel<ImplicitGemmConvolution, 64>", convolution("64")},
                   {"Kernel<ImplicitGemmConvolution, 128>", convolution("128")},
                   {"reduce<float>", "__nv_static_9__1f_a_cu__Z6reduceIfEvPT_"}});
}

TEST_CASE("a short name is never another kernel's spelling") {
  CheckShortNames({{"scale(float*)", "scale(float*)"},
                   {"scale(double*)", "scale(double*)"},
                   {"ns::scale", "ns::scale(float*)"},
                   {"scale<float, 2>", "void scale<float, 2>(float*)"},
                   {"b::step", "a::b::step(int)"},
                   {"c::step", "a::c::step(int)"},
                   {"load(float const*)", "load(float const*)"},
                   {"load(float*)", "load(float*)"},
                   {"k<Vec<float>>", "void k<Vec<float> >(int)"},
                   {"<b>x</b>", "<b>x</b>"}});

  const std::string rest = ", float*, float*, float*, float*, float*, float*, float*, float*)";
  const std::vector<KernelName> names = NamedTogether({"f(int*" + rest, "f(int const*" + rest});
  CHECK(names[0].brief.size() < 20);
  CHECK(impl::MatchKernels(names, names[0].brief) == std::vector{true, false});
  CHECK(impl::MatchKernels(NamedTogether({names[0].full}), names[1].brief) == std::vector{false});
}

TEST_CASE("short names take nothing from globs, and add nothing to them") {
  const std::vector<KernelName> names = NamedTogether(
      {"void k<float>(int)", "void k<Vec<float> >(int)", "void k<float, 2>(int)",
       "void cast<__nv_bfloat16>(int)", "void apply<a_rather_long_function(int)::{lambda()#1}>()"});
  const auto count = [&](const char* glob) {
    const std::vector<bool> matches = impl::MatchKernels(names, glob);
    return std::count(matches.begin(), matches.end(), true);
  };
  CHECK(count("k") == 3);
  CHECK(count("k<float>") == 1);
  CHECK(count("k<2>") == 0);
  CHECK(count("*bf16*") == 0);
  CHECK(count("cast<bf16>") == 1);
  CHECK(count("apply<a_ra...tion>") == 1);
  CHECK(count("apply<another>") == 0);
}

TEST_CASE("thousands of names in one family, and broken ones, all get their own") {
  std::vector<std::string> full_names = {"", "(", "f<(>)", ">>>(::)", "_Z", "_ZN9a", "a::(int)"};
  for (int i = 0; i < 2000; ++i) {
    full_names.push_back("void lib::run<lib::some_long_policy<true>, lib::Tile<" +
                         std::to_string(i % 50) + ", " + std::to_string(i / 50) + "> >(int)");
  }
  std::set<std::string> briefs;
  for (const KernelName& name : NamedTogether(full_names)) briefs.insert(name.brief);
  CHECK(briefs.size() == full_names.size());
  CHECK(briefs.count("run<49, 39>") == 1);
}

TEST_CASE("a range's name without what counts its instances") {
  CHECK(impl::OperatorName("aten::conv2d, seq = 4, op_id = 9") == "aten::conv2d");
  CHECK(impl::OperatorName("aten::mm, op_id = 9, sizes = [[2, 3]]") == "aten::mm");
  CHECK(impl::OperatorName("load, then sort") == "load, then sort");
  CHECK(impl::LoopName("ProfilerStep#12") == "ProfilerStep");
  CHECK(impl::LoopName("layer2") == "layer2");
}

}  // namespace
}  // namespace gpuprof::testing
