#include "r_bridge.h"
// R's headers must follow Rcpp's.
#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#include <new>

#include "core/error.h"

namespace bnmf::r {
namespace {

List failure(const char* kind, const char* message) {
  List result = List::create(Named("kind") = kind, Named("message") = message);
  result.attr("class") = "bnmf_failure";
  return result;
}

// Errors go back as values, so that R raises them after every destructor has run. Interrupts and
// errors inside `progress` unwind as Rcpp's exceptions, and END_RCPP passes them on.
template <List (*Call)(const List&, Watch&)>
SEXP entry(SEXP arguments, SEXP progress) {
  BEGIN_RCPP
  Watch watch([progress](double steps) {
    Rcpp::checkUserInterrupt();
    if (progress != R_NilValue) Rcpp::Function{progress}(steps);
  });
  try {
    return Call(arguments, watch);
  } catch (const Error& error) {
    return failure(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    return failure("memory", "Memory ran out. Use a lower rank, or fewer features or samples.");
  }
  END_RCPP
}

template <List (*Call)(const List&, Watch&)>
R_CallMethodDef method(const char* name) {
  return {name, reinterpret_cast<DL_FUNC>(reinterpret_cast<void (*)()>(&entry<Call>)), 2};
}

}  // namespace

extern "C" attribute_visible void R_init_bnmf(DllInfo* library) {
  const R_CallMethodDef methods[] = {
      method<census>("census"),
      method<reserve>("reserve"),
      method<cpu_info>("cpu_info"),
      method<gpu_info>("gpu_info"),
      method<point_fit>("point_fit"),
      method<fold_in>("fold_in"),
      method<thin_counts>("thin_counts"),
      method<log_product>("log_product"),
      {nullptr, nullptr, 0},
  };
  R_registerRoutines(library, nullptr, methods, nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
}

}  // namespace bnmf::r
