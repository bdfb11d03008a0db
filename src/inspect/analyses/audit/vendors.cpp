#include "inspect/analyses/audit/vendors.h"

#include <re2/re2.h>

#include "inspect/report/selector.h"

namespace tilework::inspect::audit {

bool is_vendors_library(std::string_view path) {
  // auditwheel puts a hash after a library's name. AMD's kernels are files in folders of their own.
  static const std::unique_ptr<RE2> pattern = compile_name_pattern(
      "(^|[/(])("
      "(lib)?(cublas(Lt|mp)?|cudadevrt|cudnn(_(adv|cnn|engines|ext|graph|heuristic|ops)[a-z_]*)?|"
      "cudss|cufft|"
      "cupti|curand|cusolver(Mg|Mp)?|cusparse(Lt)?|cutensor(Mg)?|nccl|npp(c|s|i[a-z]*)|nvinfer|"
      "nvjpeg|nvperf|nvshmem)"
      "(_host|_device|_target)?(_static[a-z_0-9]*|_sm_[0-9]+|64_[0-9]+)?(-[0-9a-f]{8})?"
      "\\.(so[.0-9]*|a|dll|bc|ltoir|fatbin)\\)*$"
      "|(rocblas|hipblaslt|hipsparselt)/library/|aotriton\\.images/)");
  return RE2::PartialMatch(re2::StringPiece(path.data(), path.size()), *pattern);
}

}  // namespace tilework::inspect::audit
