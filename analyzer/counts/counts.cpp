#include "analyzer/counts/counts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "common/result/feature_table.h"

namespace sepia::analyzer {
namespace {

using result::CountedBlock;
using result::NotCounted;

constexpr uint32_t kDeepestCountedLoop = 64;

class WorkSum {
public:
    void add(const CountedBlock& block) {
        const uint64_t instructions = block.executions * block.instructions;
        work_.instructions += instructions;
        work_.single_flops += block.single_flops;
        work_.double_flops += block.double_flops;
        work_.other_flops += block.other_flops;
        work_.integer_operations += block.integer_operations;
        work_.bytes_loaded += block.bytes_loaded;
        work_.bytes_stored += block.bytes_stored;
        auto& [flops, executed] =
            by_width_[std::min<size_t>(std::bit_width(block.vector_bits / 64), by_width_.size() - 1)];
        flops += block.single_flops + block.double_flops + block.other_flops;
        executed += instructions;
    }

    CountedWork work() const {
        CountedWork work = work_;
        const auto width = std::ranges::max_element(by_width_) - by_width_.begin();
        work.vector_bits = width == 0 ? 0 : 32U << width;
        return work;
    }

private:
    CountedWork work_;
    std::array<std::pair<uint64_t, uint64_t>, 5> by_width_{};  // Scalar, then 64 to 512 bits.
};

class CountsReader {
public:
    CountsReader(const result::Part& part, const result::CountingRun& run)
        : part_(part), rows_(result::read_rows<result::CountedFunction>(part)), counts_{.run = run} {}

    Counts read() && {
        read_functions();
        read_loops();
        read_blocks();
        read_calls();
        place_locations();
        return std::move(counts_);
    }

private:
    void check(bool is_sound) const {
        if (!is_sound) throw result::damaged_part(part_.path, "a row of its counts refers to nothing");
    }

    uint32_t function_of_row(uint32_t row) const {
        check(row < rows_.size());
        return by_function_[part_.locations[rows_[row].location].function];
    }

    void read_functions() {
        by_function_.assign(part_.functions.size(), kNone);
        for (const result::CountedFunction& row : rows_) {
            const result::FunctionId function = part_.locations[row.location].function;
            if (by_function_[function] == kNone) {
                by_function_[function] = counts_.functions.size();
                counts_.functions.push_back({.function = function});
            }
            FunctionCounts& counts = counts_.functions[by_function_[function]];
            if (counts.is_counted()) counts.not_counted = row.not_counted;
            counts.calls = counts.is_counted() ? counts.calls + row.calls : 0;
        }
    }

    void read_loops() {
        for (const result::CountedLoop& row : result::read_rows<result::CountedLoop>(part_)) {
            check(row.outer <= loop_ids_.size());
            LoopCounts loop{.function = function_of_row(row.function),
                            .outer = row.outer == 0 ? kNone : loop_ids_[row.outer - 1],
                            .location = row.location,
                            .head = row.head,
                            .entries = row.entries,
                            .iterations = row.iterations};
            const bool is_counted = counts_.functions[loop.function].is_counted();
            loop_ids_.push_back(is_counted ? counts_.loops.size() : kNone);
            if (!is_counted) continue;
            if (loop.outer != kNone) {
                loop.depth = counts_.loops[loop.outer].depth + 1;
                counts_.loops[loop.outer].is_innermost = false;
            }
            check(loop.depth <= kDeepestCountedLoop);
            counts_.loops.push_back(loop);
        }
    }

    void read_blocks() {
        std::vector<WorkSum> functions(counts_.functions.size());
        std::vector<WorkSum> own(counts_.loops.size());
        std::vector<WorkSum> total(counts_.loops.size());
        for (CountedBlock block : result::read_rows<CountedBlock>(part_)) {
            const uint32_t row = std::exchange(block.function, function_of_row(block.function));
            check(block.loop <= loop_ids_.size());
            if (!counts_.functions[block.function].is_counted()) continue;
            block.loop = block.loop == 0 ? kNone : loop_ids_[block.loop - 1];
            functions[block.function].add(block);
            if (block.loop != kNone) own[block.loop].add(block);
            for (uint32_t loop = block.loop; loop != kNone; loop = counts_.loops[loop].outer)
                total[loop].add(block);
            blocks_by_end_[{part_.locations[rows_[row].location].module, block.start + block.size}] =
                counts_.blocks.size();
            counts_.blocks.push_back(block);
        }
        for (size_t id = 0; id < functions.size(); ++id) counts_.functions[id].work = functions[id].work();
        for (size_t id = 0; id < own.size(); ++id) {
            counts_.loops[id].own = own[id].work();
            counts_.loops[id].total = total[id].work();
        }
    }

    void read_calls() {
        for (result::CountedCall call : result::read_rows<result::CountedCall>(part_)) {
            call.function = function_of_row(call.function);
            call.callee = call.callee == 0 ? kNone : function_of_row(call.callee - 1);
            if (counts_.functions[call.function].is_counted()) counts_.calls.push_back(call);
        }
    }

    void place_locations() {
        for (const result::Location& location : part_.locations) {
            CountedPlace place{by_function_[location.function]};
            const auto found = blocks_by_end_.upper_bound({location.module, location.address});
            if (location.replaced != 0 && location.replaced <= counts_.places.size()) {
                place = counts_.places[location.replaced - 1];
            } else if (found != blocks_by_end_.end() && found->first.first == location.module &&
                       counts_.blocks[found->second].start <= location.address) {
                place = {counts_.blocks[found->second].function, counts_.blocks[found->second].loop};
            }
            counts_.places.push_back(place);
        }
    }

    const result::Part& part_;
    const std::vector<result::CountedFunction> rows_;
    Counts counts_;
    std::vector<uint32_t> by_function_;
    std::vector<uint32_t> loop_ids_;  // By row.
    std::map<std::pair<result::ModuleId, uint64_t>, size_t> blocks_by_end_;
};

}  // namespace

bool has_counts(const result::Part& part) {
    return part.feature_chunks.contains(result::Schema<result::CountingRun>::kChunkKind);
}

std::optional<Counts> read_counts(const result::Part& part) {
    const auto runs = result::read_rows<result::CountingRun>(part);
    if (runs.empty()) return std::nullopt;
    return CountsReader(part, runs.front()).read();
}

const char* reason_text(NotCounted reason) {
    switch (reason) {
        case NotCounted::counted:
            return "";
        case NotCounted::no_file:
            return "its code is in no 64-bit file that could be read";
        case NotCounted::unknown_bounds:
            return "no symbol or unwind entry says where it ends";
        case NotCounted::not_decoded:
            return "some of its bytes are not instructions";
        case NotCounted::holds_data:
            return "it holds data, or its address is used as data's";
        case NotCounted::unusual_flow:
            return "it jumps or returns in a way that cannot be followed";
        case NotCounted::system_call:
            return "it makes system calls itself";
        case NotCounted::no_room:
            return "it has no room for a jump to its counted copy";
        case NotCounted::linkage_stub:
            return "it is a stub of the dynamic linker";
        case NotCounted::inspects_own_code:
            return "its runtime needs its code to stay where it is";
        case NotCounted::uses_counter_register:
            return "the program uses the register that counting needs";
        case NotCounted::too_much_code:
            return "hotter functions took all the room for counted code";
        case NotCounted::not_installed:
            return "a process ran it that could not be given the counted copy";
        case NotCounted::raised_fault:
            return "it raised a fault, and did not go on from there";
        case NotCounted::never_ran:
            return "it did not run the second time, once its module was loaded";
        case NotCounted::unknown_handlers:
            return "its table of exception handlers could not be read";
    }
    return "for a reason that only a newer Sepia knows";
}

std::string disagreement_text(const result::Run& first, const result::CountingRun& second) {
    const auto because = [](const std::string& cause) {
        return cause + ", so no count is divided by a time.";
    };
    switch (second.agreement) {
        case result::Agreement::agree:
            return "";
        case result::Agreement::exit_status_differs:
            return because(fmt::format("The sampled run exited with status {} and the counted one with {}",
                                       first.exit_status.value_or(0), second.exit_status));
        case result::Agreement::work_differs:
            return because("The two runs plainly did different work") +
                   " Give a command that does the same each time, and reads no pipe or terminal.";
        case result::Agreement::part_was_sampled:
            return because("The samples cover only a part of the run, and the counts another");
        case result::Agreement::interrupted:
            return because("A run was interrupted");
        case result::Agreement::not_run:
            return "The counting run did not take place, so there are no counts.";
    }
    return because("The two runs differ");
}

}  // namespace sepia::analyzer
