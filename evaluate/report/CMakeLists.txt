farpoint_library(report . PUBLIC farpoint::drift farpoint::evaluate)

# The report's page, with Chart.js, its own script and its style inside, becomes one string.
find_file(FARPOINT_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js
          NO_CMAKE_FIND_ROOT_PATH REQUIRED)
set(parts ${FARPOINT_CHART_JS} page/report.js page/report.css page/report.html)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
file(READ ${FARPOINT_CHART_JS} chart_js)
file(READ page/report.js report_js)
file(READ page/report.css report_css)
file(READ page/report.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT report_page.cc @ONLY CONTENT [[
namespace farpoint {
extern const char* const kReportPage = R"report_page(@page@)report_page";
}
]])
target_sources(farpoint_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/report_page.cc)
