#include "features/roofline/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "analyzer/render/characters.h"
#include "analyzer/render/numbers.h"
#include "common/os/files.h"
#include "features/roofline/limits.h"

namespace sepia::analyzer::roofline {
namespace {

using result::RoofKind;

constexpr double kChartWidth = 900;
constexpr double kChartHeight = 520;
constexpr Point kTopLeft{64, 34};
constexpr Point kBottomRight{700, 470};
constexpr double kLetterWidth = 7;
constexpr double kLineHeight = 14;
constexpr size_t kMostDots = 40;
constexpr size_t kLongestLabel = 36;
constexpr double kLeastDotPercent = 0.5;

struct Dot {
    std::string function;
    std::string label;
    double intensity = 0;
    double gigaflops = 0;
    Nanoseconds time = 0;
    uint32_t threads = 1;
    uint32_t vector_bits = 0;
    std::string tip;
};

void add_dot(const TimedCounts& counts, const TimedWork& timed, const TimedFunction& function,
             const std::string& name, const std::string& line, std::vector<Dot>& dots) {
    const Standing standing = standing_of(counts, timed, function.threads);
    const double percent = percent_of(timed.time.weight, counts.total_time);
    if (!timed.is_selected || !function.is_counted() || standing.flops_per_second.value_or(0) == 0 ||
        percent < kLeastDotPercent)
        return;
    const double gigaflops = standing.flops_per_second.value_or(0) / 1e9;
    const std::string place = line.empty() ? name : name + " at " + os::base_name(line);
    std::string tip = fmt::format("{}\n{}, {} of the CPU time\n{:.3g} GFLOP/s, {:.3g} GB/s", place,
                                  format_duration(timed.time.weight), format_percent(percent), gigaflops,
                                  standing.bytes_per_second.value_or(0) / 1e9);
    if (standing.limit_percent) tip += "\n" + format_percent(*standing.limit_percent) + " of the limit";
    std::string label(head(name, kLongestLabel));
    if (!line.empty()) label += line.substr(line.rfind(':'));
    dots.push_back({name, label, standing.flops_per_byte.value_or(HUGE_VAL), gigaflops, timed.time.weight,
                    function.threads, timed.work.vector_bits, tip});
}

// Each loop without those within it, and each function without loops: no time is shown twice.
std::vector<Dot> dots_of(const TimedCounts& counts) {
    std::vector<Dot> dots;
    std::vector<bool> has_loop(counts.functions.size());
    for (const TimedLoop& loop : counts.loops) {
        add_dot(counts, loop.own, counts.functions[loop.function], loop.name, loop.source_line, dots);
        if (2 * loop.time.weight > counts.functions[loop.function].time.weight)
            has_loop[loop.function] = true;
    }
    for (size_t id = 0; id < counts.functions.size(); ++id) {
        const TimedFunction& function = counts.functions[id];
        if (!has_loop[id]) add_dot(counts, function, function, function.name, function.source_line, dots);
    }
    std::ranges::stable_sort(dots, std::greater{}, &Dot::time);
    dots.resize(std::min(dots.size(), kMostDots));
    return dots;
}

// In powers of ten.
struct Scale {
    double low = 0;
    double high = 1;

    void cover(double value) {
        constexpr double kFarthest = 6;
        if (!std::isfinite(value) || value <= 0) return;
        const double power = std::clamp(std::log10(value), -kFarthest, kFarthest);
        low = std::min(low, std::floor(power - 0.05));
        high = std::max(high, power + 0.25);
    }
    double share(double value) const {
        return std::clamp((std::log10(value) - low) / (high - low), 0.0, 1.0);
    }
};

class Chart {
public:
    explicit Chart(const TimedCounts& counts) : counts_(counts), dots_(dots_of(counts)) {
        if (!dots_.empty()) threads_ = dots_.front().threads;
        for (const RoofKind kind :
             {RoofKind::vector_single, RoofKind::vector_double, RoofKind::scalar_double})
            peak_ = std::max(peak_, roof(kind));
        for (const RoofKind kind : kLevels) {
            widest_ = std::max(widest_, roof(kind));
            if (roof(kind) == 0) continue;
            across_.cover(peak_ / roof(kind));
            up_.cover(roof(kind) / 10);
        }
        up_.cover(peak_);
        for (const Dot& dot : dots_) {
            across_.cover(dot.intensity);
            up_.cover(dot.gigaflops);
        }
    }

    std::shared_ptr<const Picture> draw() {
        if (peak_ == 0 || widest_ == 0) return nullptr;
        draw_axes();
        draw_slopes();
        draw_peaks();
        draw_dots();
        draw_legend();
        return std::make_shared<const Picture>(
            Picture{"A roofline chart of the hot loops. The tables have the same figures.", kChartWidth,
                    kChartHeight, std::move(shapes_)});
    }

private:
    static constexpr RoofKind kLevels[] = {RoofKind::l1, RoofKind::l2, RoofKind::l3, RoofKind::memory};

    // In billions; 0 where it was not measured.
    double roof(RoofKind kind) const {
        return roof_for_each(counts_.roofs, kind, threads_).value_or(0) / 1e9;
    }

    Point at(double intensity, double gigaflops) const {
        return {std::lerp(kTopLeft.x, kBottomRight.x, across_.share(intensity)),
                std::lerp(kBottomRight.y, kTopLeft.y, up_.share(gigaflops))};
    }

    void write(Point point, std::string text, Ink ink, Anchor anchor, double degrees = 0) {
        shapes_.push_back({.figure = Figure::text,
                           .points = {point},
                           .ink = ink,
                           .text = std::move(text),
                           .anchor = anchor,
                           .degrees = degrees});
    }

    void draw_axes() {
        for (auto power = static_cast<int>(across_.low); power <= across_.high; ++power) {
            const double x = at(std::pow(10, power), 1).x;
            shapes_.push_back({Figure::line, {{x, kTopLeft.y}, {x, kBottomRight.y}}, Ink::grid});
            write({x, kBottomRight.y + 12}, fmt::format("{:g}", std::pow(10, power)), Ink::faint,
                  Anchor::middle);
        }
        for (auto power = static_cast<int>(up_.low); power <= up_.high; ++power) {
            const double y = at(1, std::pow(10, power)).y;
            shapes_.push_back({Figure::line, {{kTopLeft.x, y}, {kBottomRight.x, y}}, Ink::grid});
            write({kTopLeft.x - 6, y}, fmt::format("{:g}", std::pow(10, power)), Ink::faint, Anchor::end);
        }
        write({std::midpoint(kTopLeft.x, kBottomRight.x), kBottomRight.y + 34},
              "Floating-point operations for each byte loaded or stored", Ink::faint, Anchor::middle);
        write(
            {12, std::midpoint(kTopLeft.y, kBottomRight.y)},
            threads_ == 1 ? "GFLOP/s of one thread" : fmt::format("GFLOP/s of each of {} threads", threads_),
            Ink::faint, Anchor::middle, -90);
    }

    void draw_slopes() {
        double along = 0;  // Neighbouring levels may lie closer than a label is high.
        for (const RoofKind kind : kLevels) {
            const double rate = roof(kind);
            if (rate == 0) continue;
            const double first = std::max(std::pow(10, across_.low), std::pow(10, up_.low) / rate);
            const Point from = at(first, first * rate);
            const Point to = at(peak_ / rate, peak_);
            const std::string text = fmt::format("{} {:.3g} GB/s", roof_name(kind), rate);
            shapes_.push_back({.figure = Figure::line, .points = {from, to}, .ink = Ink::faint, .tip = text});
            const double angle = std::atan2(to.y - from.y, to.x - from.x);
            const double distance = 12 + std::exchange(along, along == 0 ? 100 : 0);
            write({from.x + distance * std::cos(angle) + 8 * std::sin(angle),
                   from.y + distance * std::sin(angle) - 8 * std::cos(angle)},
                  text, Ink::faint, Anchor::start, angle * 180 / std::numbers::pi);
        }
    }

    void draw_peaks() {
        double lowest_label = 0;
        for (const RoofKind kind : {RoofKind::vector_single, RoofKind::vector_double, RoofKind::scalar_single,
                                    RoofKind::scalar_double}) {
            const double rate = roof(kind);
            if (rate == 0) continue;
            const Point from = at(rate / widest_, rate);
            const bool is_vector = kind >= RoofKind::vector_single;
            shapes_.push_back(
                {is_vector ? Figure::line : Figure::dashes, {from, {kBottomRight.x, from.y}}, Ink::faint});
            lowest_label = std::max(from.y, lowest_label + kLineHeight);
            write({kBottomRight.x + 6, lowest_label}, fmt::format("{} {:.3g} GFLOP/s", roof_name(kind), rate),
                  Ink::faint, Anchor::start);
        }
    }

    // Beside its dot, where that covers no other label or dot.
    void label(const Dot& dot, Point centre, double radius) {
        const double width = kLetterWidth * static_cast<double>(dot.label.size());
        const double gap = radius + 4;
        for (const Point corner : {Point{centre.x + gap, centre.y}, Point{centre.x - gap - width, centre.y},
                                   Point{centre.x - width / 2, centre.y + gap + 6},
                                   Point{centre.x - width / 2, centre.y - gap - 6}}) {
            const auto overlaps = [&](const std::pair<Point, Point>& box) {
                return corner.x < box.second.x && corner.x + width > box.first.x &&
                       corner.y - kLineHeight / 2 < box.second.y && corner.y + kLineHeight / 2 > box.first.y;
            };
            if (corner.x < kTopLeft.x || corner.x + width > kBottomRight.x ||
                std::ranges::any_of(taken_, overlaps))
                continue;
            taken_.push_back(
                {{corner.x, corner.y - kLineHeight / 2}, {corner.x + width, corner.y + kLineHeight / 2}});
            write(corner, dot.label, Ink::text, Anchor::start);
            shapes_.back().links.function = dot.function;
            return;
        }
    }

    void draw_dots() {
        const auto radius_of = [this](const Dot& dot) {
            return 3 + 9 * std::sqrt(static_cast<double>(dot.time) / counts_.total_time);
        };
        for (const Dot& dot : dots_) {
            const Point centre = at(dot.intensity, dot.gigaflops);
            const double radius = radius_of(dot);
            taken_.push_back(
                {{centre.x - radius, centre.y - radius}, {centre.x + radius, centre.y + radius}});
            shapes_.push_back({.figure = Figure::dot,
                               .points = {centre},
                               .ink = dot.vector_bits == 0 ? Ink::red : Ink::blue,
                               .strength = 0.85,
                               .size = radius,
                               .tip = dot.tip,
                               .links = {.function = dot.function}});
        }
        for (const Dot& dot : dots_) label(dot, at(dot.intensity, dot.gigaflops), radius_of(dot));
    }

    void draw_legend() {
        constexpr double kY = 14;
        if (dots_.empty()) {
            return write({kTopLeft.x, kY},
                         counts_.disagreement.empty()
                             ? "No hot loop that was counted does floating-point arithmetic."
                             : "No loop is shown, as counts and times do not belong together.",
                         Ink::text, Anchor::start);
        }
        double x = kTopLeft.x + 5;
        for (const auto& [text, ink] : {std::pair("scalar", Ink::red), std::pair("vector", Ink::blue)}) {
            shapes_.push_back({.figure = Figure::dot, .points = {{x, kY}}, .ink = ink, .size = 5});
            write({x + 10, kY}, text, Ink::faint, Anchor::start);
            x += 76;
        }
        write({x, kY}, "A larger dot took more time.", Ink::faint, Anchor::start);
    }

    const TimedCounts& counts_;
    const std::vector<Dot> dots_;
    uint32_t threads_ = 1;
    double peak_ = 0;
    double widest_ = 0;
    Scale across_{-2, 1};
    Scale up_;
    std::vector<Shape> shapes_;
    std::vector<std::pair<Point, Point>> taken_;
};

}  // namespace

std::shared_ptr<const Picture> roofline_chart(const TimedCounts& counts) {
    return Chart(counts).draw();
}

}  // namespace sepia::analyzer::roofline
