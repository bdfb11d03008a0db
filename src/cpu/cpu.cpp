#include "cpu/cpu.h"

#include <sched.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstring>

#include "cpu/jit.h"
#include "cpu/outcome.h"
#include "ir/semantics.h"
#include "support/memory.h"
#include "support/text.h"

namespace tilework::cpu {
namespace {

// Threads claim blocks in order, in about this many pieces each: few enough to cost nothing, and
// enough that none is left waiting long for another.
constexpr std::int64_t claims_per_thread = 64;

struct LoadedKernel {
  const ir::Kernel* kernel;
  CompiledKernel compiled;
  std::vector<const ir::Op*> sites;
  bool prints;
};

}  // namespace

/// One launch in progress.
class BlockHost {
 public:
  BlockHost(const ir::Module& module, const LoadedKernel& loaded, const ir::Grid& grid,
            std::vector<ir::Bits> arguments, const ir::RunControl& control, int workers)
      : module_(module),
        loaded_(loaded),
        grid_(grid),
        arguments_(std::move(arguments)),
        control_(control),
        prints_(loaded.prints && control.print),
        claim_(prints_ ? 1
                       : std::max<std::int64_t>(
                             1, ir::block_count(grid) / (workers * claims_per_thread))),
        outcome_(control) {}

  void work(std::byte* scratch) {
    static const std::atomic<bool> never = false;
    BlockContext context{.arguments = arguments_.data(),
                         .last_wanted = &outcome_.last_wanted(),
                         .interrupt = control_.interrupt != nullptr ? control_.interrupt : &never,
                         .host = this};
    std::ranges::copy(grid_, context.grid.begin());
    const std::int64_t total = ir::block_count(grid_);
    while ((context.index = next_.fetch_add(claim_)) < total) {
      std::ranges::copy(ir::block_id(grid_, context.index), context.id.begin());
      for (const std::int64_t end = std::min(total, context.index + claim_); context.index < end;
           ++context.index) {
        if (!outcome_.wants(context.index)) return;
        loaded_.compiled.run_block(&context, scratch);
        if (prints_) guard(context.index, [&] { outcome_.finish(context.index); });
        for (std::size_t axis = 0; axis < 3 && ++context.id[axis] == context.grid[axis]; ++axis)
          context.id[axis] = 0;
      }
    }
  }

  bool print(std::int64_t block, std::int64_t site, const std::byte* const* items) {
    if (!prints_) return true;
    const ir::Op& op = *loaded_.sites[site];
    const auto element = [&](std::size_t item, std::int64_t index) {
      const int size = loaded_.kernel->type(op.group(ir::Role::Items)[item]).element_size();
      ir::Bits bits = 0;
      std::memcpy(&bits, items[item] + index * size, size);
      return bits;
    };
    return guard(block,
                 [&] { outcome_.print(block, ir::print_text(*loaded_.kernel, op, element)); });
  }

  void fail(std::int64_t block, std::int64_t site, std::int64_t lane, const std::int64_t* details) {
    const ir::Op& op = *loaded_.sites[site];
    guard(block, [&] {
      const std::string message =
          ir::assert_text(*loaded_.kernel, op, lane, {details, op.group(ir::Role::Details).size()});
      throw ir::block_error(module_, op, message, grid_, block);
    });
  }

  void rethrow() const { outcome_.rethrow(); }

 private:
  /// An exception cannot pass through generated code.
  template <typename Work>
  bool guard(std::int64_t block, const Work& work) {
    try {
      work();
      return true;
    } catch (...) {
      outcome_.fail(block, std::current_exception());
      return false;
    }
  }

  const ir::Module& module_;
  const LoadedKernel& loaded_;
  const ir::Grid& grid_;
  std::vector<ir::Bits> arguments_;
  const ir::RunControl& control_;
  bool prints_;
  std::int64_t claim_;
  Outcome outcome_;
  std::atomic<std::int64_t> next_ = 0;
};

std::int64_t tilework_print(BlockContext* context, std::int64_t site,
                            const std::byte* const* items) {
  return context->host->print(context->index, site, items) ? 1 : 0;
}

void tilework_fail(BlockContext* context, std::int64_t site, std::int64_t lane,
                   const std::int64_t* details) {
  context->host->fail(context->index, site, lane, details);
}

namespace {

class Cpu : public ir::Device {
 public:
  Cpu(const ir::Program& program, const ir::Bindings& bindings, int threads, const Target& target)
      : program_(program), bindings_(bindings), cpu_name_(target.cpu) {
    std::size_t scratch_bytes = 0;
    for (const ir::Kernel& kernel : program.module.kernels) {
      kernels_.push_back({&kernel, compile(program.module, kernel, target), reporting_ops(kernel),
                          ir::contains(kernel, ir::Opcode::Print)});
      scratch_bytes = std::max(scratch_bytes, kernels_.back().compiled.scratch_bytes);
    }
    for (const ir::Global& global : program.module.globals) globals_.push_back(global.to_array());

    std::int64_t most_blocks = 1;
    for (const ir::Grid& grid : bindings.grids)
      most_blocks = std::max(most_blocks, ir::block_count(grid));
    threads = static_cast<int>(std::min<std::int64_t>(threads, most_blocks));
    for (int i = 0; i < threads; ++i) scratch_.push_back(allocate_zeroed(scratch_bytes));
    if (threads > default_threads())
      allowance_.emplace(tbb::global_control::max_allowed_parallelism, threads);
    if (threads > 1) arena_.initialize(threads);
  }

  std::string description() const override {
    return text("{} of {}", count_of(std::ssize(scratch_), "thread"), cpu_name_);
  }

  void run(const ir::RunControl& control) override {
    for (std::size_t i = 0; i < program_.launches.size(); ++i) {
      const ir::Launch& launch = program_.launches[i];
      std::vector<ir::Bits> arguments = ir::host_arguments(launch, bindings_);
      for (const Array& global : globals_)
        arguments.push_back(reinterpret_cast<ir::Bits>(global.bytes().data()));
      const auto workers = static_cast<int>(
          std::clamp<std::int64_t>(ir::block_count(bindings_.grids[i]), 1, std::ssize(scratch_)));
      BlockHost host(program_.module, kernels_[launch.kernel], bindings_.grids[i],
                     std::move(arguments), control, workers);
      const auto work = [&](int worker) { host.work(scratch_[worker].get()); };
      if (workers == 1) {
        work(0);
      } else {
        arena_.execute([&] { tbb::parallel_for(0, workers, work, tbb::static_partitioner()); });
      }
      host.rethrow();
    }
  }

 private:
  const ir::Program& program_;
  const ir::Bindings& bindings_;
  std::string cpu_name_;
  std::vector<LoadedKernel> kernels_;
  std::vector<Array> globals_;
  std::vector<std::shared_ptr<std::byte>> scratch_;  // One for each thread.
  std::optional<tbb::global_control> allowance_;
  tbb::task_arena arena_;
};

}  // namespace

int default_threads() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0
             ? CPU_COUNT(&allowed)
             : tbb::this_task_arena::max_concurrency();
}

std::unique_ptr<ir::Device> open(const ir::Program& program, const ir::Bindings& bindings,
                                 int threads, const Target& target) {
  return std::make_unique<Cpu>(program, bindings, threads, target);
}

}  // namespace tilework::cpu
