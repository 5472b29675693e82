#include "features/terminal/dialogs/choices.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/result/heap.h"
#include "common/text/split.h"

namespace sepia::terminal {

std::unique_ptr<Dialog> runner_menu(Context& context) {
    const auto later = std::make_shared<Later<std::vector<WeighedRunner>>>();
    return menu("Whose samples", [&context, later] {
        Choice of_all = context.model.choice;
        of_all.runner = {};
        const auto runners = context.model.read_for(
            of_all, *later, {}, [](const Opened& opened, const Interest&) { return runners_of(opened); });
        std::vector<MenuItem> items;
        if (!later->failure().empty()) items.push_back({later->failure(), false, [] {}});
        if (!runners) return items;
        const auto terms = [](const Runner& runner) {
            std::string text;
            for (const Filter& filter : runner.filters) text += filter_text(filter) + " ";
            return text;
        };
        for (const auto& [runner, weight] : *runners) {
            items.push_back({weight + "  " + (runner.label.empty() ? "all" : runner.label),
                             terms(runner) == terms(context.model.choice.runner),
                             [&context, chosen = runner] { context.choose().runner = chosen; }});
        }
        return items;
    });
}

std::unique_ptr<Dialog> weight_menu(Context& context) {
    return menu("What a sample weighs", [&context] {
        const auto offers = context.model.offers();
        const SharedFigures figures = context.model.functions();
        std::vector<MenuItem> items;
        if (!offers) return items;
        const Query& query = context.model.choice.query;
        const bool is_default = query.weight == Weight::cpu && !query.is_weight_given;
        const Weight weight =
            is_default && !offers->weighings.empty() ? offers->weighings.front().weight : query.weight;
        std::string event = figures ? figures->series().label : query.event;
        if (figures && figures->series().unit == Unit::bytes)
            event = name_of(memory_of(figures->series().event));
        if (offers->weighings.empty())
            items.push_back({"This result has no samples to weigh.", false, [] {}});
        for (const Weighing& weighing : offers->weighings) {
            const auto choose = [&context, weighing] {
                Query& chosen = context.choose().query;
                chosen.weight = weighing.weight;
                chosen.event = weighing.event;
                chosen.is_weight_given = true;
            };
            const bool is_present =
                weighing.weight == weight &&
                (weighing.event == event || (weighing.event.empty() && query.event.empty()));
            items.push_back({weighing.label, is_present, choose});
        }
        return items;
    });
}

std::unique_ptr<Dialog> frames_menu(Context& context) {
    return menu("Which frames the stacks have", [&context] {
        const Choice& present = context.model.choice;
        std::vector<MenuItem> items;
        const auto offer = [&](const char* option, const char* meaning, auto field_of, auto value) {
            items.push_back({fmt::format("{:<33}{}", option, meaning), field_of(present) == value,
                             [&context, field_of, value] { field_of(context.choose()) = value; }});
        };
        const auto mode = [](auto& choice) -> auto& {
            return choice.charging.mode;
        };
        const auto frames = [](auto& choice) -> auto& {
            return choice.frames;
        };
        const auto inlined = [](auto& choice) -> auto& {
            return choice.query.inlined;
        };
        offer("--call-stack-mode all", "System code too", mode, CallStackMode::all);
        offer("--call-stack-mode user-only", "Your code, with the time of what it calls", mode,
              CallStackMode::user_only);
        offer("--call-stack-mode user-plus-one", "Also the system functions that it calls", mode,
              CallStackMode::user_plus_one);
        offer("--frames mixed", "Scripts in place of their interpreter", frames, FrameView::mixed);
        offer("--frames script", "Scripts alone", frames, FrameView::script);
        offer("--frames native", "What the CPU saw", frames, FrameView::native);
        offer("--inline on", "Inlined functions by themselves", inlined, true);
        offer("--inline off", "Inlined functions in their callers", inlined, false);
        return items;
    });
}

std::unique_ptr<Dialog> filter_prompt(Context& context) {
    return prompt(
        {"Filter: ", "KEY=VALUE or KEY!=VALUE, such as module=libc*", [&context](const std::string& typed) {
             const Filter filter = parse_filter(text::trim(typed));
             context.choose().query.filters.push_back(filter);
         }});
}

std::unique_ptr<Dialog> time_prompt(Context& context) {
    return prompt({"Seconds: ", "FROM:TO, such as 0.5:2", [&context](const std::string& typed) {
                       const TimeRange range = parse_time_range(typed);
                       context.choose().query.time = range;
                   }});
}

void narrow_to_pointed(Context& context) {
    const SharedFigures figures = context.model.functions();
    const std::optional<FrameId> frame = figures ? figures->find(context.pointed) : std::nullopt;
    if (!frame) return;
    const ProfileFunction& function =
        figures->profile().functions[figures->profile().frames[*frame].function];
    const bool is_overloaded = function.label != function.row.name && !function.row.full_name.empty();
    std::vector<Filter>& filters = context.choose().query.filters;
    std::erase_if(filters, [](const Filter& filter) { return filter.key == Key::stack && !filter.negated; });
    filters.push_back({Key::stack, is_overloaded ? function.row.full_name : function.row.name});
}

}  // namespace sepia::terminal
