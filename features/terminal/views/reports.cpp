// The summary and a result's other reports. A row leads to its place in time, to its thread, or to its
// function.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/reports/views.h"
#include "common/text/split.h"
#include "features/terminal/model/sheet.h"
#include "features/terminal/screen/scroll.h"
#include "features/terminal/views/views.h"

namespace sepia::terminal {
namespace {

constexpr uint64_t kManyRows = 500;

Runner runner_of(const RowLinks& links) {
    Runner runner;
    std::vector<std::string> words;
    for (const auto& [key, number] :
         {std::pair(Key::thread, links.tid), std::pair(Key::process, links.tid ? std::nullopt : links.pid),
          std::pair(Key::rank, links.rank)}) {
        if (!number) continue;
        runner.filters.push_back({key, std::to_string(*number)});
        words.push_back(fmt::format("{} {}", key_name(key), *number));
    }
    runner.label = text::join(words, ", ");
    return runner;
}

class ReportsView final : public View {
public:
    void arrive(Context& /*context*/) override {}

    void draw(Area area, Context& context) override {
        sheet_.reset();
        Model& model = context.model;
        offers_ = model.offers();
        if (!offers_) return draw_waiting(area, model.failure());
        chosen_ = std::min(chosen_, offers_->reports.size() - 1);
        draw_titles(area.take_top(offers_->reports.size() > 1 ? 1 : 0));

        const ReportEntry& entry = offers_->reports[chosen_];
        const auto make = [entry, many = shows_many_](const Opened& opened, const Interest&) {
            Request request{.query = opened.query, .limit = many ? std::optional(kManyRows) : std::nullopt};
            if (!entry.browsing.follows_weight)
                request.query = {.filters = opened.query.filters,
                                 .time = opened.query.time,
                                 .inlined = opened.query.inlined};
            return MadeReport{make_view(entry, *opened.parts, request), opened.origin};
        };
        const std::string subject = fmt::format("{} {}", entry.name, shows_many_);
        const int width = area.width() - 1;
        sheet_ = model.derive(
            lines_, {subject, std::to_string(width)}, model.read(report_, subject, make),
            [width](const std::shared_ptr<const MadeReport>& made) { return sheet_of(*made, width); });
        if (!sheet_) return draw_waiting(area, report_.failure());

        scroll_.fit(sheet_->size(), area.height());
        for (size_t index = scroll_.top(); index < scroll_.end(); ++index) {
            const SheetLine& line = (*sheet_)[index];
            const auto y = static_cast<int>(index - scroll_.top());
            area.put(1, y, line.text,
                     context.search.matches(text::lower_case(line.text)) ? Look::match : line.look);
            if (index != scroll_.cursor()) continue;
            area.mark_row(y);
            context.details = line.details;
            const SharedFigures figures = line.links.function.empty() ? nullptr : model.functions();
            if (const auto frame = figures ? figures->find(line.links.function) : std::nullopt)
                context.pointed = figures->mark(*frame);
        }
    }

    bool press(Press press, Context& context) override {
        if (offers_ && (press == key::kLeft || press == key::kRight)) {
            const size_t count = offers_->reports.size();
            chosen_ = (chosen_ + (press == key::kRight ? 1 : count - 1)) % count;
            scroll_.jump_to(0);
        } else if (press == 'm') {
            shows_many_ = !shows_many_;
        } else if (sheet_ && !sheet_->empty() && press == key::kEnter) {
            follow((*sheet_)[scroll_.cursor()].links, context);
        } else {
            return sheet_ && scroll_.press(press);
        }
        return true;
    }

    void find(int step, Context& context) override {
        if (!sheet_) return;
        const auto is_found = [&](size_t row) {
            return context.search.matches(text::lower_case((*sheet_)[row].text));
        };
        if (const auto row = next_found(scroll_.cursor(), sheet_->size(), step, context, is_found))
            scroll_.jump_to(*row);
    }

    const char* hints() const override { return "Right next report  Enter go there  m more"; }

private:
    void draw_titles(const Area& area) const {
        int x = 0;
        for (size_t index = 0; index < offers_->reports.size(); ++index) {
            const char* title = offers_->reports[index].browsing.title;
            x = index == chosen_ ? area.put(x, 0, fmt::format("[{}]", title), Look::cursor)
                                 : area.put(x, 0, fmt::format(" {} ", title));
        }
    }

    void follow(const RowLinks& links, Context& context) const {
        Runner runner = runner_of(links);
        if (!links.time && links.function.empty() && runner.filters.empty()) {
            context.message = "This line leads nowhere.";
            return;
        }
        context.go_to(links.time               ? Tab::top_down
                      : links.function.empty() ? Tab::functions
                                               : Tab::callers,
                      kNoFunction);
        if (!links.time) context.function_name = links.function;
        Choice& choice = context.model.choice;
        if (!runner.filters.empty()) choice.runner = std::move(runner);
        if (links.time) choice.query.time = *links.time;
        // A thread that waited has no CPU time to show for it.
        if (!offers_->reports[chosen_].browsing.follows_weight &&
            std::ranges::count(offers_->weighings, Weight::wall, &Weighing::weight) != 0) {
            choice.query.weight = Weight::wall;
            choice.query.event.clear();
        }
    }

    std::shared_ptr<const Offers> offers_;
    size_t chosen_ = 0;
    bool shows_many_ = false;
    Later<MadeReport> report_;
    Later<Sheet> lines_;
    std::shared_ptr<const Sheet> sheet_;
    Scroll scroll_;
};

}  // namespace

std::unique_ptr<View> reports_view() {
    return std::make_unique<ReportsView>();
}

}  // namespace sepia::terminal
