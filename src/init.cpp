// The entry from R. It stands here because R CMD check wants a source file in src/ itself.
#include "r/bridge.h"
// R's headers must follow Rcpp's.
#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#include <map>
#include <new>
#include <string>

#include "base/error.h"

namespace bnmf::r {
namespace {

std::map<std::string, Routine>& registry() {
  static std::map<std::string, Routine> routines;
  return routines;
}

List failure(const char* kind, const char* message) {
  List result = List::create(Named("kind") = kind, Named("message") = message);
  result.attr("class") = "bnmf_failure";
  return result;
}

// Errors go back as values, so that R raises them after every destructor has run. Interrupts and
// errors inside `progress` unwind as Rcpp's exceptions, and END_RCPP passes them on.
SEXP call(SEXP name, SEXP arguments, SEXP progress) {
  BEGIN_RCPP
  Watch watch([progress](double steps) {
    Rcpp::checkUserInterrupt();
    if (progress != R_NilValue) Rcpp::Function{progress}(steps);
  });
  try {
    return registry().at(Rcpp::as<std::string>(name))(arguments, watch);
  } catch (const Error& error) {
    return failure(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    return failure("memory", "Memory ran out. Use a lower rank, or fewer features or samples.");
  }
  END_RCPP
}

}  // namespace

Routines::Routines(std::initializer_list<std::pair<const char*, Routine>> routines) noexcept {
  registry().insert(routines.begin(), routines.end());
}

extern "C" attribute_visible void R_init_bnmf(DllInfo* library) {
  const R_CallMethodDef methods[] = {
      {"call", reinterpret_cast<DL_FUNC>(reinterpret_cast<void (*)()>(&call)), 3},
      {nullptr, nullptr, 0},
  };
  R_registerRoutines(library, nullptr, methods, nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
}

}  // namespace bnmf::r
