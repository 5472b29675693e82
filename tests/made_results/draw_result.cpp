// Writes the page and the trace of a result, with a report that draws what tests/e2e/test_page_drawing.py
// describes. Usage: draw_result RESULT PAGE TRACE <DESCRIPTION
#include <iostream>
#include <nlohmann/json.hpp>

#include "analyzer/exports/trace.h"
#include "analyzer/html/page.h"
#include "analyzer/render/picture.h"
#include "analyzer/reports/drawing.h"

namespace sepia::analyzer {
namespace {

using nlohmann::json;

const json& described() {
    static const json description = json::parse(std::cin);
    return description;
}

void draw_described(const Parts&, const Query&, Drawing& drawing) {
    std::vector<RowId> rows;
    for (const json& row : described()["rows"])
        rows.push_back(drawing.row({row[0].get<uint32_t>(), "", 10, row[1], "app", row[2]}, row[3]));
    for (const json& span : described()["spans"])
        drawing.add_span(rows.at(span[0]), span[1], span[2], drawing.name(span[3], span[4]), span[5]);
    for (const json& arrow : described()["arrows"]) {
        drawing.add_arrow({rows.at(arrow[0]), arrow[1]}, {rows.at(arrow[2]), arrow[3]}, arrow[4],
                          drawing.name(arrow[5], Hue::transfer), arrow[6]);
    }
}

Report described_picture(const Parts&, const Request&) {
    Picture picture{"A chart", 400, 200};
    for (const json& given : described()["shapes"]) {
        Shape& shape = picture.shapes.emplace_back(Shape{.figure = given["figure"],
                                                         .ink = given.value("ink", Ink::text),
                                                         .size = given.value("size", 1.0),
                                                         .text = given.value("text", ""),
                                                         .tip = given.value("tip", "")});
        for (const json& point : given["points"]) shape.points.push_back({point[0], point[1]});
        shape.links.function = given.value("function", "");
        if (given.contains("rank")) shape.links.rank = given["rank"].get<uint64_t>();
    }
    return {"drawn", {{.title = "Chart", .picture = std::make_shared<Picture>(std::move(picture))}}};
}

void write_drawn(const std::string& result, const std::string& page_path, const std::string& trace_path) {
    const std::vector<ReportEntry> reports = {
        {.name = "drawn",
         .purpose = "",
         .make = described_picture,
         .browsing = {
             .title = "Drawn", .applies = [](const Parts&) { return true; }, .draw = draw_described}}};
    const Parts parts(result);
    Request request;
    for (const json& filter : described()["filters"])
        request.query.filters.push_back(parse_filter(filter.get<std::string>()));
    request.query.time = parse_time_range(described()["time"].get<std::string>());

    Output page(page_path);
    page.write(html_page(parts, request, reports, {.most_samples = described()["page_samples"]}));
    page.finish();
    Output trace(trace_path);
    for (const Note& note : write_trace(parts, run_query(parts, request.query), reports, trace))
        std::cout << note.text << "\n";
    trace.finish();
}

}  // namespace
}  // namespace sepia::analyzer

int main(int argc, char** argv) {
    try {
        if (argc != 4) throw sepia::Error("usage: draw_result RESULT PAGE TRACE <DESCRIPTION");
        sepia::analyzer::write_drawn(argv[1], argv[2], argv[3]);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << "\n";
        return 1;
    }
}
