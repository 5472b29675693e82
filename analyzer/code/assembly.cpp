#include "analyzer/code/assembly.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "analyzer/code/loops.h"

namespace sepia::analyzer {
namespace {

using result::CodePiece;
using result::ModuleCode;

// The sampled addresses in one piece, or those of one function whose code is missing.
struct Cluster {
    HeldPiece held;
    std::vector<uint64_t> addresses;
    const SeenFrame* outermost = nullptr;
};

std::vector<Cluster> clusters_of(const SampledFunction& sampled, const CodeStore& store) {
    std::vector<Cluster> clusters;
    std::map<std::pair<const CodePiece*, std::string_view>, size_t> known;
    for (const auto& [address, chain] : sampled.addresses) {
        const HeldPiece held = store.find(sampled, address);
        const std::string_view name = held ? std::string_view() : chain.front().function;
        const auto [entry, is_new] = known.try_emplace({held.piece, name}, clusters.size());
        if (is_new) clusters.push_back({held, {}, &chain.front()});
        clusters[entry->second].addresses.push_back(address);
    }
    std::ranges::stable_sort(clusters, {}, [](const Cluster& cluster) {
        return std::pair(!cluster.outermost->is_wanted, cluster.held && !cluster.held.piece->suffix.empty());
    });
    return clusters;
}

// The frame of each of a piece's bytes, for offsets that never go back.
class RunCursor {
public:
    explicit RunCursor(const CodePiece& piece) : runs_(piece.runs) {}

    result::SourceFrameId at(uint64_t offset) {
        for (; !runs_.empty() && offset - start_ >= runs_.front().size; runs_ = runs_.subspan(1))
            start_ += runs_.front().size;
        return runs_.empty() ? result::kNoSourceFrame : runs_.front().frame;
    }

private:
    std::span<const result::FrameRun> runs_;
    uint64_t start_ = 0;
};

std::string target_name(const ModuleCode& code, uint64_t address) {
    const auto found = std::ranges::lower_bound(code.targets, address, {}, &result::CodeTarget::address);
    return found != code.targets.end() && found->address == address ? found->name : "";
}

class Assembler {
public:
    Assembler(const SampledFunction& sampled, Listing& listing) : sampled_(sampled), listing_(listing) {}

    void add_code(const Cluster& cluster) {
        const auto [code, piece] = cluster.held;
        cluster_ = &cluster;
        converted_.clear();
        learn_inlined_copies();
        RunCursor runs(*piece);
        for (const auto& decoded : arch::decode_instructions(piece->bytes, piece->start, code->is_64_bit)) {
            const uint64_t offset = decoded.address - piece->start;
            Instruction& instruction = listing_.instructions.emplace_back();
            instruction.address = decoded.address;
            instruction.bytes = piece->bytes.substr(offset, decoded.size);
            instruction.text = arch::instruction_text(instruction.bytes, decoded.address, code->is_64_bit);
            instruction.flow = decoded.flow;
            if (const auto named = decoded.target ? decoded.target : decoded.slot)
                instruction.target_name = target_name(*code, *named);
            instruction.frame = convert(runs.at(offset));
            instruction.in_function = cluster.outermost->is_wanted ||
                                      (instruction.frame != kNone && own_frames_[instruction.frame] != kNone);
            decoded_.push_back(decoded);
        }
    }

    void add_addresses(const Cluster& cluster) {
        for (const uint64_t address : cluster.addresses) {
            uint32_t frame = kNone;
            for (const SeenFrame& seen : sampled_.addresses.at(address))
                frame = add_frame(seen.function, seen.file, seen.line, frame, seen.is_wanted);
            listing_.instructions.push_back({.address = address, .flow = Flow::stop, .frame = frame});
            decoded_.push_back({.address = address, .flow = Flow::stop, .is_padding = true});
        }
    }

    std::vector<uint32_t> finish() {
        std::unordered_map<uint64_t, uint32_t> by_address;
        for (uint32_t id = 0; id < decoded_.size(); ++id) by_address.emplace(decoded_[id].address, id);
        for (uint32_t id = 0; id < decoded_.size(); ++id) {
            if (!decoded_[id].target || decoded_[id].flow == Flow::call) continue;
            const auto target = by_address.find(*decoded_[id].target);
            if (target == by_address.end()) continue;
            listing_.instructions[id].target = target->second;
            listing_.instructions[target->second].is_target = true;
        }
        add_loops(decoded_, listing_);
        return std::move(own_frames_);
    }

private:
    // DWARF may spell the function otherwise than its symbol does. A sampled address has both spellings.
    void learn_inlined_copies() {
        const auto [code, piece] = cluster_->held;
        spellings_ = {};
        RunCursor runs(*piece);
        std::vector<result::FunctionId> stored;
        for (const uint64_t address : cluster_->addresses) {
            stored.clear();
            for (auto id = runs.at(address - piece->start); id != result::kNoSourceFrame;
                 id = code->frames[id].inlined_at)
                stored.push_back(code->frames[id].function);
            const SeenChain& seen = sampled_.addresses.at(address);
            for (size_t depth = 0; depth < seen.size() && seen.size() == stored.size(); ++depth) {
                if (seen[depth].is_wanted) spellings_.insert(stored[stored.size() - 1 - depth]);
            }
        }
    }

    uint32_t convert(result::SourceFrameId id) {
        if (id == result::kNoSourceFrame) return kNone;
        if (const auto known = converted_.find(id); known != converted_.end()) return known->second;
        const ModuleCode& code = *cluster_->held.code;
        const result::SourceFrame& frame = code.frames[id];
        const uint32_t outer = convert(frame.inlined_at);
        const bool is_wanted = outer == kNone ? cluster_->outermost->is_wanted
                                              : listing_.inlined && spellings_.contains(frame.function);
        const std::string& name = is_wanted        ? listing_.name
                                  : outer == kNone ? cluster_->outermost->function
                                                   : code.functions[frame.function];
        return converted_[id] = add_frame(name, code.files[frame.file].path, frame.line, outer, is_wanted);
    }

    uint32_t add_frame(const std::string& function, const std::string& path, uint32_t line, uint32_t outer,
                       bool is_wanted) {
        const auto [file, is_new_file] = files_.try_emplace(path);
        if (is_new_file) file->second = listed_file(listing_, path);
        const auto [known, is_new] =
            frames_.try_emplace({outer, file->second, line, is_wanted, function}, listing_.frames.size());
        if (is_new) {
            listing_.frames.push_back({function, file->second, line, "", outer});
            own_frames_.push_back(is_wanted ? known->second : outer == kNone ? kNone : own_frames_[outer]);
        }
        return known->second;
    }

    const SampledFunction& sampled_;
    Listing& listing_;
    std::vector<arch::MachineInstruction> decoded_;
    std::vector<uint32_t> own_frames_;
    std::unordered_map<std::string_view, uint32_t> files_;
    std::map<std::tuple<uint32_t, uint32_t, uint32_t, bool, std::string_view>, uint32_t> frames_;

    // Of the piece at hand.
    const Cluster* cluster_ = nullptr;
    std::set<result::FunctionId> spellings_;
    std::unordered_map<result::SourceFrameId, uint32_t> converted_;
};

}  // namespace

uint32_t listed_file(Listing& listing, const std::string& path) {
    if (path.empty()) return kNone;
    const size_t id = std::ranges::find(listing.files, path, &ListedFile::path) - listing.files.begin();
    if (id == listing.files.size()) listing.files.push_back({path});
    return id;
}

std::vector<uint32_t> add_assembly(const SampledFunction& sampled, const CodeStore& store, Listing& listing) {
    Assembler assembler(sampled, listing);
    for (const Cluster& cluster : clusters_of(sampled, store)) {
        Piece piece{cluster.outermost->function, !cluster.outermost->is_wanted,
                    static_cast<uint32_t>(listing.instructions.size())};
        if (cluster.held) {
            piece.name += cluster.held.piece->suffix;
            assembler.add_code(cluster);
        } else {
            piece.problem = store.why_missing(sampled, cluster.addresses.front());
            assembler.add_addresses(cluster);
            if (std::ranges::count(listing.code_problems, piece.problem) == 0)
                listing.code_problems.push_back(piece.problem);
        }
        piece.end = listing.instructions.size();
        listing.pieces.push_back(std::move(piece));
    }
    return assembler.finish();
}

}  // namespace sepia::analyzer
