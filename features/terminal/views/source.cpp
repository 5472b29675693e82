// A function's source beside its assembly. Each pane follows the cursor in the other.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "analyzer/render/numbers.h"
#include "common/text/split.h"
#include "features/terminal/views/code_panes.h"
#include "features/terminal/views/function_rows.h"
#include "features/terminal/views/views.h"

namespace sepia::terminal {
namespace {

constexpr int kRoomForTwoPanes = 60;

class SourceView final : public View {
public:
    void arrive(Context& /*context*/) override {}

    void draw(Area area, Context& context) override {
        code_.reset();
        figures_ = context.model.functions();
        if (draw_absence(area, context, figures_.get())) return;
        const std::optional<FrameId> frame = subject_of(area, context, *figures_);
        if (!frame) return;
        context.point_at(*figures_, *frame);
        code_ = reader_.get(context.model, *figures_, *frame);
        if (!code_) return draw_waiting(area, reader_.failure());
        const Listing& listing = *code_->listing;
        const uint64_t all = figures_->series().selected.weight;
        draw_heading(area.take_top(1), figures_->name(*frame), all);

        std::vector<std::string> problems = listing.source_problems;
        const bool has_lines = !listing.lines.empty();
        const bool is_script = figures_->kind(*frame) == result::ModuleKind::script;
        const bool has_code = !listing.instructions.empty() && !is_script;
        if (!is_script)
            problems.insert(problems.end(), listing.code_problems.begin(), listing.code_problems.end());
        if (!has_lines && !has_code) {
            code_.reset();
            return draw_prose(area, problems);
        }
        if (!problems.empty() && area.height() > 3)
            area.take_bottom(1).put_clipped(1, 0, problems.front(), Look::warning);
        if (!has_lines || !has_code) is_in_source_ = has_lines;
        if (std::exchange(placed_for_, context.function) != context.function) {
            is_in_source_ = has_lines;
            go_to_hottest(0);
        }
        lines_.fit(listing.lines.size(), area.height() - 1);
        instructions_.fit(listing.instructions.size(), area.height() - 1);

        const CodePanes panes{*code_, all, context.search,
                              is_in_source_ ? static_cast<uint32_t>(lines_.cursor())
                                            : listing.instructions[instructions_.cursor()].line};
        const bool shows_both = has_lines && has_code && !is_widened_ && area.width() >= kRoomForTwoPanes;
        if (is_in_source_ || shows_both)
            panes.draw_source(
                {shows_both ? area.take_left(area.width() / 2 - 1) : area, lines_, is_in_source_});
        if (shows_both) area.take_left(1);
        if (!is_in_source_ || shows_both) panes.draw_assembly({area, instructions_, !is_in_source_});

        context.details = is_in_source_ ? describe_line(*code_, lines_.cursor(), all)
                                        : describe_instruction(listing, instructions_.cursor());
        problems.push_back(skid_warning(figures_->series().event));
        context.details.insert(context.details.end(), problems.begin(), problems.end());
    }

    bool press(Press press, Context& context) override {
        if (!code_) return false;
        if (press == key::kLeft || press == key::kRight) {
            is_in_source_ = press == key::kLeft;
        } else if (press == 'v') {
            is_widened_ = !is_widened_;
        } else if (press == '.' || press == ',') {
            go_to_hottest(press == '.' ? 1 : -1);
        } else if (press == key::kEnter) {
            follow_target(context);
        } else if (active().press(press)) {
            lead_other_pane();
        } else {
            return false;
        }
        return true;
    }

    void find(int step, Context& context) override {
        if (!code_) return;
        const Listing& listing = *code_->listing;
        const auto is_found = [&](size_t id) {
            return context.search.matches(
                text::lower_case(is_in_source_ ? listing.lines[id].text : instruction_text(listing, id)));
        };
        if (const auto row = next_found(active().cursor(), amounts().size(), step, context, is_found))
            move_to(*row);
    }

    const char* hints() const override { return ". next hottest  v one pane  Esc back"; }

private:
    Scroll& active() { return is_in_source_ ? lines_ : instructions_; }
    const std::vector<CodeAmount>& amounts() const {
        return is_in_source_ ? code_->weights.lines : code_->weights.instructions;
    }

    void draw_heading(Area area, const std::string& name, uint64_t all) const {
        const CodeAmount& function = code_->weights.function;
        const std::string shares =
            fmt::format("  {} self, {} total", format_percent(percent_of(function.self.weight, all)),
                        format_percent(percent_of(function.total.weight, all)));
        area.put(area.put(1, 0, fitted_name(name, area.width() - 1 - columns_of(shares)), Look::strong), 0,
                 shares);
    }

    void move_to(size_t row) {
        active().jump_to(row);
        lead_other_pane();
    }

    // By `step` among the rows in order of weight; with 0, to the heaviest.
    void go_to_hottest(int step) {
        std::vector<size_t> rows;
        for (size_t id = 0; id < amounts().size(); ++id) {
            if (amounts()[id].total.weight != 0 &&
                (is_in_source_ || code_->listing->instructions[id].in_function))
                rows.push_back(id);
        }
        if (rows.empty()) return move_to(0);
        std::ranges::stable_sort(rows, std::greater{},
                                 [this](size_t id) { return amounts()[id].total.weight; });
        const auto at = std::ranges::find(rows, active().cursor());
        move_to(step == 0 || at == rows.end() ? rows.front()
                                              : rows[(at - rows.begin() + rows.size() + step) % rows.size()]);
    }

    void lead_other_pane() {
        const std::vector<Instruction>& instructions = code_->listing->instructions;
        if (!is_in_source_) {
            if (const uint32_t line = instructions[instructions_.cursor()].line; line != kNone)
                lines_.jump_to(line);
            return;
        }
        const auto weight = [this](size_t id) { return code_->weights.instructions[id].total.weight; };
        std::optional<size_t> heaviest;
        for (size_t id = 0; id < instructions.size(); ++id) {
            if (instructions[id].line == lines_.cursor() && (!heaviest || weight(id) > weight(*heaviest)))
                heaviest = id;
        }
        if (heaviest) instructions_.jump_to(*heaviest);
    }

    void follow_target(Context& context) {
        if (std::exchange(is_in_source_, false)) return;
        const Instruction& instruction = code_->listing->instructions[instructions_.cursor()];
        if (instruction.target != kNone) return move_to(instruction.target);
        if (instruction.target_name.empty()) return;
        if (const auto callee = figures_->find(instruction.target_name))
            return context.go_to(Tab::source, figures_->mark(*callee));
        context.message = instruction.target_name + " is in none of the chosen samples.";
    }

    CodeReader reader_;
    SharedFigures figures_;
    std::shared_ptr<const WeighedCode> code_;
    FunctionMark placed_for_ = kNoFunction;
    bool is_in_source_ = true;
    bool is_widened_ = false;
    Scroll lines_, instructions_;
};

}  // namespace

std::unique_ptr<View> source_view() {
    return std::make_unique<SourceView>();
}

}  // namespace sepia::terminal
