#include "library.hpp"

#include <unordered_map>

namespace gridfold::python {

const library& library::of(nb::handle value) {
  // Never destroyed, as that would come after the interpreter's end.
  static auto& known = *new std::unordered_map<PyObject*, library>;
  const nb::handle type = value.type();
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;

  const nb::object self = nb::module_::import_("gridfold._libraries").attr("library_of")(type);
  const auto flag = [&](const char* name) { return nb::cast<bool>(self.attr(name)); };
  const library entry{self,
                      self.attr("open"),
                      self.attr("stream"),
                      self.attr("empty"),
                      self.attr("address"),
                      self.attr("finish"),
                      self.attr("split"),
                      nb::str(self.attr("name")).c_str(),
                      flag("has_masks"),
                      flag("has_streams"),
                      flag("has_gpu_results"),
                      flag("allocates_in_graphs"),
                      flag("narrows_indices")};
  return known.emplace(type.inc_ref().ptr(), entry).first->second;
}

}  // namespace gridfold::python
