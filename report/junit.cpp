#include <pugixml.hpp>
#include <sstream>

#include "report/formats.hpp"
#include "report/json.hpp"
#include "report/render.hpp"

namespace cuvet {
namespace {

void set(pugi::xml_node node, const char* name, const std::string& value) {
  node.append_attribute(name) = as_utf8(printable(value)).c_str();
}

// `lines` has been through printable().
void set_text(pugi::xml_node node, const std::string& lines) { node.text() = as_utf8(lines).c_str(); }

pugi::xml_node add_case(pugi::xml_node suite, const std::string& group, const std::string& name) {
  pugi::xml_node test = suite.append_child("testcase");
  set(test, "classname", group);
  set(test, "name", name);
  test.append_attribute("time") = 0;
  return test;
}

}  // namespace

std::string junit_xml(const Collector& run) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");
  pugi::xml_node all = document.append_child("testsuites"), suite = all.append_child("testsuite");

  std::size_t failures = 0;
  std::map<std::string, unsigned> names;  // some viewers show only one of the cases that share a name
  for (const Mistake& mistake : run.mistakes()) {
    std::string name = title(mistake.finding);
    if (const unsigned nth = ++names[name]; nth > 1) name += text(" ({})", nth);
    const std::string& test_name = mistake.sightings.front().origin.test;
    pugi::xml_node test = add_case(suite, test_name.empty() ? "cuvet" : test_name, name);
    const pugi::xml_node report = test.append_child(run.fails(mistake) ? "failure" : "system-out");
    set_text(report, mistake.whole_text());
    if (!run.fails(mistake)) continue;
    ++failures;
    set(report, "type", mistake.finding.rule);
    set(report, "message", mistake.finding.message);
  }

  // So that a run in which nothing was checked does not look like a clean one.
  pugi::xml_node whole = add_case(suite, "cuvet", "launches and copies were checked");
  const bool is_error = run.lacks_required_cuda(), is_skipped = !is_error && !run.checked_work();
  if (is_error || is_skipped) set(whole.append_child(is_error ? "error" : "skipped"), "message", "none was made");
  set_text(whole.append_child("system-out"), join(run.closing_lines(), "\n"));

  for (pugi::xml_node node : {all, suite}) {
    set(node, "name", "cuvet");
    node.append_attribute("tests") = run.mistakes().size() + 1;
    node.append_attribute("failures") = failures;
    node.append_attribute("errors") = is_error ? 1 : 0;
  }
  suite.append_attribute("skipped") = is_skipped ? 1 : 0;
  std::ostringstream out;
  document.save(out, "  ");
  return std::move(out).str();
}

}  // namespace cuvet
