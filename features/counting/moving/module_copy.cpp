#include "features/counting/moving/module_copy.h"

#include <algorithm>

namespace sepia::counting {
namespace {

using arch::Destination;
using arch::Label;
using EntryLabels = std::unordered_map<uint64_t, Label>;  // By address.

class RoutineWriter {
public:
    RoutineWriter(const MovedRoutine& moved, const Binary& binary, const EntryLabels& entries,
                  arch::CodeWriter& writer, std::vector<CopiedInstruction>& copied)
        : layout_(moved.layout),
          routine_(moved.layout.routine),
          moved_calls_(moved.springboards.moved_calls),
          binary_(binary),
          entries_(entries),
          writer_(writer),
          copied_(copied),
          stray_(writer.new_label()),
          places_(routine_.instructions.size()) {
        for (size_t id = 0; id < layout_.nodes.size(); ++id) labels_.push_back(writer.new_label());
        for (const Piece& piece : routine_.pieces)
            maps_.push_back({piece.start, piece.end - piece.start, writer.new_label()});
        std::ranges::stable_sort(maps_, std::greater{}, &arch::JumpMap::size);
    }

    void write() {
        for (uint32_t id = 0; id < layout_.nodes.size(); ++id) {
            write_start(id);
            write_body(layout_.nodes[id]);
            write_end(id);
        }
        for (const std::function<void()>& write_aside : asides_) write_aside();
        if (routine_.table_of_jump.empty()) return;
        writer_.bind(stray_);
        writer_.stray(layout_.strays, layout_.blocks.labels_need_flags);
        std::erase_if(places_, [](const arch::MappedPlace& place) { return place.address == 0; });
        for (const arch::JumpMap& map : maps_) writer_.table(map, places_);
    }

private:
    const Block& block_of(const Node& node) const { return layout_.blocks.all[node.block]; }
    std::string_view code_of(const arch::MovableInstruction& instruction) const {
        return binary_.bytes_at(instruction.address).substr(0, instruction.size);
    }

    Destination outside(uint64_t address) const {
        const auto entry = entries_.find(address);
        return entry != entries_.end() ? Destination(entry->second) : Destination(address);
    }

    void count(const Node& node, Way way, bool keeps_flags) {
        if (node.counters[way] != 0) writer_.count(node.counters[way], keeps_flags);
    }

    void write_way_in(const Node& node, Way way) {
        const Block& block = block_of(node);
        const uint64_t address = routine_.instructions[block.first].address;
        if (way == Way::entry) {
            writer_.bind(entries_.at(address));
        } else {
            places_[block.first] = {address, writer_.offset(), true};
            writer_.land(layout_.blocks.labels_need_flags);
        }
        count(node, way, block.needs_flags);
    }

    // One way in may lie right before the node, unless the node before runs into it.
    void write_start(uint32_t id) {
        const Node& node = layout_.nodes[id];
        bool is_run_into = id != 0 && layout_.nodes[id - 1].onward == id;
        if (!is_run_into && routine_.starts_function(block_of(node).first)) writer_.align();
        if (layout_.has_way(node, Way::landing)) {
            is_run_into ? write_aside(id, Way::landing) : write_way_in(node, Way::landing);
            is_run_into = true;
        }
        if (layout_.has_way(node, Way::entry))
            is_run_into&& node.counters[Way::entry] != 0 ? write_aside(id, Way::entry)
                                                         : write_way_in(node, Way::entry);
        writer_.bind(labels_[id]);
    }

    void write_aside(uint32_t id, Way way) {
        asides_.emplace_back([this, id, way] {
            write_way_in(layout_.nodes[id], way);
            writer_.jump(labels_[id]);
        });
    }

    void write_body(const Node& node) {
        const Block& block = block_of(node);
        for (uint32_t id = block.first; id <= block.last; ++id) {
            const arch::MovableInstruction& instruction = routine_.instructions[id];
            // An indirect jump to an entry goes by its springboard.
            if (node.is_first_copy && (id != block.first || !(block.is_entry || block.is_label)))
                places_[id] = {instruction.address, writer_.offset()};
            if (id == (block.without_flags != kNone ? block.without_flags : block.first))
                count(node, Way::body, block.without_flags == kNone);
            const bool varies = instruction.amount != arch::Amount::fixed;
            if (varies) writer_.add_amount_before(instruction, code_of(instruction), layout_.amounts.at(id));
            copied_.push_back({writer_.offset(), instruction.address});
            if (instruction.flow == arch::Flow::next || instruction.flow == arch::Flow::stop)
                writer_.copy(instruction, code_of(instruction));
            if (varies) writer_.add_amount_after(instruction, layout_.amounts.at(id));
        }
    }

    void write_end(uint32_t id) {
        const Node& node = layout_.nodes[id];
        const uint32_t last_id = block_of(node).last;
        const arch::MovableInstruction& last = routine_.instructions[last_id];
        if (moved_calls_.contains(last_id))
            return writer_.call_from_copy(last, code_of(last), outside(last.target));
        if (last.flow == arch::Flow::call) return writer_.jump(Destination(last.address));
        if (routine_.table_of_jump.contains(last_id))
            return writer_.dispatch(last, code_of(last), maps_, stray_, layout_.blocks.labels_need_flags);
        if (last.is_indirect_jump()) return writer_.copy(last, code_of(last));
        if (last.flow == arch::Flow::stop) return;
        if (last.flow == arch::Flow::branch) write_branch(node);
        count(node, Way::onward, needs_flags(node, node.onward));
        if (node.onward == kNone) {
            writer_.jump(outside(last.flow == arch::Flow::jump ? last.target : last.end()));
        } else if (node.onward != id + 1) {
            writer_.jump(labels_[node.onward]);
        }
    }

    bool needs_flags(const Node& from, uint32_t to) const {
        return to == kNone ? block_of(from).exit_needs_flags : block_of(layout_.nodes[to]).needs_flags;
    }

    void write_branch(const Node& node) {
        const arch::MovableInstruction& last = layout_.last_of(node);
        const Destination to =
            node.branch == kNone ? outside(last.target) : Destination(labels_[node.branch]);
        if (node.counters[Way::branch] == 0) return writer_.branch(last, code_of(last), to, node.is_inverted);
        const Label aside = writer_.new_label();
        writer_.branch(last, code_of(last), aside, node.is_inverted);
        asides_.emplace_back([this, &node, aside, to] {
            writer_.bind(aside);
            count(node, Way::branch, needs_flags(node, node.branch));
            writer_.jump(to);
        });
    }

    const Layout& layout_;
    const Routine& routine_;
    const std::set<uint32_t>& moved_calls_;
    const Binary& binary_;
    const EntryLabels& entries_;
    arch::CodeWriter& writer_;
    std::vector<CopiedInstruction>& copied_;
    Label stray_;
    std::vector<arch::MappedPlace> places_;  // By instruction.
    std::vector<Label> labels_;              // By node.
    std::vector<arch::JumpMap> maps_;
    std::vector<std::function<void()>> asides_;  // Out of the way, after the last node.
};

void add_patches(const MovedRoutine& moved, const Binary& binary, const EntryLabels& entries,
                 const arch::CodeWriter& writer, std::vector<Patch>& patches) {
    const Routine& routine = moved.layout.routine;
    const size_t first = patches.size();
    for (size_t id = 0; id < routine.pieces.size(); ++id) {
        const uint64_t start = routine.pieces[id].start;
        const std::string original(binary.bytes_at(start).substr(0, moved.springboards.ends[id] - start));
        patches.push_back({start, original, {original}});
    }
    for (const Springboard& springboard : moved.springboards.jumps) {
        const uint64_t address = routine.instructions[springboard.entry].address;
        Patch& patch = patches[first + routine.piece_of(address)];
        const uint64_t offset = springboard.long_jump - patch.address;
        patch.changed.put_long_jump(offset, patch.address, writer.offset_of(entries.at(address)));
        if (springboard.long_jump != address) patch.changed.put_short_jump(address - patch.address, offset);
    }
    for (uint32_t id = 0; id < routine.instructions.size(); ++id) {
        const arch::MovableInstruction& call = routine.instructions[id];
        if (call.flow != arch::Flow::call || moved.springboards.moved_calls.contains(id) ||
            !entries.contains(call.target))
            continue;
        Patch& patch = patches[first + routine.piece_of(call.address)];
        patch.changed.redirect_call(call.end() - patch.address, patch.address,
                                    writer.offset_of(entries.at(call.target)));
    }
}

}  // namespace

ModuleCopy write_copy(std::span<const MovedRoutine> routines, const Binary& binary) {
    arch::CodeWriter writer;
    EntryLabels entries;
    for (const MovedRoutine& moved : routines) {
        const Routine& routine = moved.layout.routine;
        for (const uint32_t entry : routine.entries)
            entries[routine.instructions[entry].address] = writer.new_label();
    }
    ModuleCopy copy;
    for (const MovedRoutine& moved : routines)
        RoutineWriter(moved, binary, entries, writer, copy.instructions).write();
    for (const MovedRoutine& moved : routines) add_patches(moved, binary, entries, writer, copy.patches);
    copy.code = writer.finish();
    copy.counting = writer.counting();
    copy.reach = {writer.lowest_address(), writer.highest_address()};
    for (const Patch& patch : copy.patches)
        copy.reach = {std::min(copy.reach.start, patch.address),
                      std::max(copy.reach.end, patch.address + patch.original.size())};
    return copy;
}

}  // namespace sepia::counting
