// Runs every instruction form through the driver, and prints a digest of its results, so that devices can be compared.
// Exits with 1 if a result is not the reference's, and with 2 on a device before sm_90.
// With --ptx, it prints the module and needs no device.
#include <cuda.h>

#include <bit>
#include <iostream>

#include "tests/execute/forms/forms.hpp"

namespace {

using namespace cuvet::forms;

void require(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::cerr << "the driver gave error " << result << '\n';
  std::exit(3);
}

std::vector<Bits> results_of(CUfunction kernel, const std::vector<Inputs>& inputs) {
  std::vector<Bits> results(inputs.size());
  CUdeviceptr from = 0, to = 0;
  require(cuMemAlloc(&from, inputs.size() * sizeof(Inputs)));
  require(cuMemAlloc(&to, results.size() * sizeof(Bits)));
  require(cuMemcpyHtoD(from, inputs.data(), inputs.size() * sizeof(Inputs)));
  require(cuMemsetD8(to, 0, results.size() * sizeof(Bits)));
  void* arguments[] = {&from, &to};
  require(cuLaunchKernel(kernel, 1, 1, 1, inputs_per_form, 1, 1, 0, nullptr, arguments, nullptr));
  require(cuMemcpyDtoH(results.data(), to, results.size() * sizeof(Bits)));
  require(cuMemFree(from));
  require(cuMemFree(to));
  return results;
}

}  // namespace

int main(int count, char** words) {
  std::vector<Form> forms = integer_forms();
  for (Form& form : floating_forms()) forms.push_back(std::move(form));
  const auto name = [](std::size_t at) { return "form" + std::to_string(at); };
  std::string text = module_header;
  for (std::size_t at = 0; at < forms.size(); ++at) text += forms[at].kernel(name(at));
  if (count == 2 && std::string_view(words[1]) == "--ptx") {
    std::cout << text;
    return 0;
  }

  CUcontext context = nullptr;
  CUmodule module = nullptr;
  require(cuInit(0));
  int major = 0;
  require(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  if (major < 9) return 2;
  require(cuDevicePrimaryCtxRetain(&context, 0));
  require(cuCtxSetCurrent(context));
  require(cuModuleLoadData(&module, text.c_str()));
  bool all_agree = true;
  for (std::size_t at = 0; at < forms.size(); ++at) {
    const Form& form = forms[at];
    CUfunction kernel = nullptr;
    require(cuModuleGetFunction(&kernel, module, name(at).c_str()));
    const std::vector<Inputs> inputs = form.inputs();
    const std::vector<Bits> results = results_of(kernel, inputs);
    Bits digest = 0;
    for (std::size_t row = 0; row < inputs.size(); ++row) {
      // Where the manual allows several results, each of them is recorded as the reference's.
      const bool agrees = form.accepts(inputs[row], results[row]);
      digest = std::rotl(digest ^ (agrees ? form.expected(inputs[row]) : results[row]), 29) * 0x9e3779b97f4a7c15;
      if (!agrees) std::cerr << form.describe(inputs[row], results[row]) << '\n';
      all_agree &= agrees;
    }
    std::cout << form.statements() << ' ' << std::hex << digest << '\n';
  }
  return all_agree ? 0 : 1;
}
