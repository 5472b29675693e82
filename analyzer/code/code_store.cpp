#include "analyzer/code/code_store.h"

#include <fmt/format.h>

#include "common/finalize/findings.h"
#include "common/os/files.h"

namespace sepia::analyzer {
namespace {

using result::ModuleKind;

constexpr uint64_t kMostBytesFromBinary = 2 << 20;

}  // namespace

HeldPiece CodeStore::find(const SampledFunction& sampled, uint64_t address) const {
    const auto next = pieces_.upper_bound(address);
    if (next == pieces_.end() || !next->second.piece->holds(address)) return {};
    // A JIT reuses its addresses for other functions.
    const bool is_another = sampled.module.kind == ModuleKind::jit &&
                            sampled.function.name.size() <= result::kLongestCodeName &&
                            next->second.piece->name != sampled.function.name;
    return is_another ? HeldPiece() : next->second;
}

// Those of the functions' own code come before those of their hosts.
std::vector<uint64_t> CodeStore::missing_addresses(
    std::span<const SampledFunction* const> all_sampled) const {
    std::vector<uint64_t> missing;
    for (const bool own : {true, false}) {
        for (const SampledFunction* sampled : all_sampled) {
            for (const auto& [address, chain] : sampled->addresses) {
                if (chain.front().is_wanted == own && !find(*sampled, address)) missing.push_back(address);
            }
        }
    }
    return missing;
}

void CodeStore::add(result::ModuleCode code) {
    std::erase_if(code.pieces, [&](const result::CodePiece& piece) {
        const auto next = pieces_.upper_bound(piece.start);
        return next != pieces_.end() && next->second.piece->holds(piece.start);
    });
    if (code.pieces.empty()) return;
    const result::ModuleCode& kept = codes_.emplace_back(std::move(code));
    for (const result::CodePiece& piece : kept.pieces)
        pieces_.emplace(piece.start + piece.bytes.size(), HeldPiece{&kept, &piece});
}

void CodeStore::read_from_part(const result::Part& part, result::ModuleId module,
                               std::span<const SampledFunction* const> all_sampled) {
    if (part.run.state != result::State::finalized || missing_addresses(all_sampled).empty()) return;
    try {
        if (auto code = result::read_code(part.path, module)) add(std::move(*code));
    } catch (const Error& error) {
        damage_ = error.what();
    }
}

void CodeStore::read_from_binary(std::span<const SampledFunction* const> all_sampled,
                                 const std::vector<std::string>& search_directories) {
    const finalize::WantedCode wanted{missing_addresses(all_sampled), kMostBytesFromBinary};
    if (wanted.addresses.empty()) return;
    result::Part part;
    part.modules.push_back(all_sampled.front()->module);
    finalize::FileFinder finder(search_directories);
    finalize::Findings findings = finalize::study_module(part, 0, {}, wanted, {}, finder);
    has_binary_ = findings.code.has_value();
    if (findings.code) add(std::move(*findings.code));
}

std::string CodeStore::why_missing(const SampledFunction& sampled, uint64_t address) const {
    const result::Module& module = sampled.module;
    if (module.kind == ModuleKind::kernel)
        return "A result holds no code of the kernel, as that would give away the kernel's addresses.";
    if (module.kind == ModuleKind::unknown) return "These addresses were in no known mapping.";
    if (module.kind == ModuleKind::script)
        return "A script has no instructions. --frames native shows those of the code that ran it.";
    if (module.kind == ModuleKind::jit) {
        return "Generated code is kept only for hot functions, and only where the JIT writes a jitdump file "
               "(node --perf-prof). A perf map has names alone.";
    }
    if (module.file_size == 0 && !module.problem.empty())
        return fmt::format("{} could not be read while collecting: {}.", module.name, module.problem);
    if (has_binary_ == true) {
        return fmt::format(
            "The code {} has no known extent, or is beyond the limit of {} MiB for a module.",
            sampled.addresses.at(address).front().is_wanted ? "of the function" : "that it is inlined in",
            kMostBytesFromBinary >> 20);
    }
    const std::string kept =
        damage_.empty() ? "The result keeps the code of its hottest functions only." : damage_;
    if (!has_binary_) return kept + " 'sepia report asm' reads the rest from the binary.";
    if (module.kind == ModuleKind::vdso) return kept + " The rest needs a machine with the same kernel.";
    return fmt::format(
        "{} The rest needs {}{}, which {}. Name the directory that holds it with --search-dir.", kept,
        module.path, module.build_id.empty() ? "" : " with build id " + module.build_id,
        os::exists(module.path) ? "is no longer the file there" : "was not found");
}

std::string CodeStore::md5_of(const std::string& path) const {
    for (const result::ModuleCode& code : codes_) {
        for (const result::CodeFile& file : code.files) {
            if (file.path == path) return file.md5;
        }
    }
    return {};
}

}  // namespace sepia::analyzer
