sepia_library(sepia_analyzer sepia_finalize sepia_options sepia_pmu sepia_result sepia_os sepia_text)
target_link_libraries(sepia_analyzer PRIVATE nlohmann_json::nlohmann_json deps::deflate deps::protozero)
target_include_directories(sepia_analyzer SYSTEM PRIVATE ${Boost_INCLUDE_DIRS})

sepia_read(script exports/flame_graph.js)
sepia_embed(sepia_analyzer flame_graph.js "${script}")

# A page that is opened as a file cannot import modules, so they become one script, each after those it imports.
set(script "")
foreach(name words dom payload state functions strands tracks drawing model selection trees search cursor timeline/window
             chart sheets tree_table function_views flame listing_weights code_view uarch_view report_views timeline/scene
             timeline/columns timeline/activity_band timeline/state_band timeline/span_band timeline/counter_band
             timeline/drawn_band timeline/arrows timeline/rows timeline/axis timeline/tip timeline/matches
             timeline/gestures timeline/timeline timeline/stack_chart controls main)
    sepia_read(module html/page/${name}.js)
    string(REGEX REPLACE "\nimport [^;]*;" "" module "${module}")
    string(REPLACE "\nexport " "\n" module "${module}")
    string(APPEND script "${module}")
endforeach()
set(style "")
foreach(name page tables timeline/timeline)
    sepia_read(sheet html/page/${name}.css)
    string(APPEND style "${sheet}")
endforeach()
sepia_read(page html/page/page.html)
string(REPLACE "{{style}}" "${style}" page "${page}")
string(REPLACE "{{script}}" "${script}" page "${page}")
sepia_embed(sepia_analyzer page.html "${page}")
