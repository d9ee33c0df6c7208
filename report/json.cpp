#include "report/json.hpp"

#include <nlohmann/json.hpp>

namespace cuvet {

using Json = nlohmann::ordered_json;

static Json or_null(const std::string& value) { return value.empty() ? Json() : Json(value); }

static void to_json(Json& json, const Frame& frame) {
  json = {{"function", or_null(frame.function)},
          {"file", or_null(frame.file)},
          {"line", frame.file.empty() ? Json() : Json(frame.line)},
          {"module", frame.module},
          {"offset", frame.offset}};
}

static void from_json(const Json& json, Frame& frame) {
  const auto read = [&json](const char* key, auto& field) {
    if (!json.at(key).is_null()) json.at(key).get_to(field);
  };
  read("function", frame.function);
  read("file", frame.file);
  read("line", frame.line);
  read("module", frame.module);
  read("offset", frame.offset);
}

static void to_json(Json& json, const BasicNote<Frames>& note) {
  json = {{"message", note.message}, {"stack", note.stack}};
}

static void from_json(const Json& json, BasicNote<Frames>& note) { note = {json.at("message"), json.at("stack")}; }

namespace {

std::string optional_text(const Json& json, const char* key) {
  return json.contains(key) && !json.at(key).is_null() ? json.at(key).get<std::string>() : "";
}

Json with_origin(const Origin& origin, Json json) {
  json.update(
      {{"command", origin.command}, {"host", origin.host}, {"rank", origin.rank ? Json(*origin.rank) : Json()}});
  return json;
}

Origin origin_in(const Json& json) {
  Origin origin{json.value("command", Json::array()), optional_text(json, "host"), {}, optional_text(json, "test")};
  if (json.contains("rank") && !json.at("rank").is_null()) origin.rank = json.at("rank").get<unsigned>();
  return origin;
}

// Paths and names need not be UTF-8.
std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json fields(const Report& r) {
  const auto& f = r.finding;
  return with_origin(r.origin, {{"type", "finding"},
                                {"id", r.id},
                                {"rule", f.rule},
                                {"level", name_of(f.level)},
                                {"message", f.message},
                                {"help", f.help},
                                {"pid", r.pid},
                                {"stack", f.stack},
                                {"notes", f.notes},
                                {"details", f.details},
                                {"kernel", or_null(f.kernel)},
                                {"test", or_null(r.origin.test)}});
}

Json fields(const Update& u) { return {{"type", "update"}, {"id", u.id}, {"count", u.count}, {"notes", u.notes}}; }

Json fields(const KernelRow& k) {
  return {{"type", "kernel"},
          {"name", k.name},
          {"launches", k.launches},
          {"parameter_bytes", k.parameters},
          {"registers", k.registers},
          {"shared_bytes", k.shared},
          {"local_bytes", k.local},
          {"largest_block", k.largest_block},
          {"occupancy_percent", k.occupancy}};
}

Json fields(const Summary& s) {
  return with_origin(s.origin, {{"type", "summary"},
                                {"pid", s.pid},
                                {"calls", s.calls},
                                {"launches", s.launches},
                                {"copies", s.copies},
                                {"errors", s.errors},
                                {"warnings", s.warnings},
                                {"suppressed", s.suppressed},
                                {"unmodelled", s.unmodelled},
                                {"gaps", s.gaps},
                                {"notes", s.notes},
                                {"suppressions", s.suppressions}});
}

Level level_named(const std::string& name) {
  const auto* found = std::find(level_names.begin() + 1, level_names.end(), name);
  if (found == level_names.end()) throw std::runtime_error(text("'{}' is not a level", name));
  return static_cast<Level>(found - level_names.begin());
}

}  // namespace

std::string to_json_line(const Record& record) {
  Json json = {{"version", 1}};
  json.update(std::visit([](const auto& r) { return fields(r); }, record));
  return dump(json) + "\n";
}

bool is_cut_short(std::string_view line) { return line.starts_with('{') && !Json::accept(line); }

std::string as_utf8(std::string_view bytes) { return Json::parse(dump(bytes)); }

std::optional<Record> from_json_line(std::string_view line) {
  const Json j = Json::parse(line);
  if (j.at("version") != 1) throw std::runtime_error(text("its format is version {}, not 1", dump(j.at("version"))));
  const std::string type = j.at("type");
  if (type == "finding") {
    return Report{j.at("id"),
                  j.at("pid"),
                  {j.at("rule"), level_named(j.at("level")), j.at("stack"), j.at("message"),
                   j.value("details", Json::array()), j.at("notes"), j.at("help"), optional_text(j, "kernel")},
                  origin_in(j)};
  }
  if (type == "update") return Update{j.at("id"), j.at("count"), j.at("notes")};
  if (type == "kernel") {
    return KernelRow{j.at("name"),         j.at("launches"),    j.at("parameter_bytes"), j.at("registers"),
                     j.at("shared_bytes"), j.at("local_bytes"), j.at("largest_block"),   j.at("occupancy_percent")};
  }
  if (type != "summary") return {};
  return Summary{j.at("pid"),
                 j.at("calls"),
                 j.at("launches"),
                 j.at("copies"),
                 j.at("errors"),
                 j.at("warnings"),
                 j.value("notes", 0UL),
                 j.at("suppressed"),
                 j.at("unmodelled"),
                 j.at("gaps"),
                 j.value("suppressions", Json::array()),
                 origin_in(j)};
}

}  // namespace cuvet
