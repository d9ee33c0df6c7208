#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

class OutOfMemory : public Program {
 public:
  static constexpr Bytes mib = Bytes{1} << 20, total = 1024 * mib;

  void refuse(Bytes size, Bytes left = 0, Failure::Caller caller = Failure::Caller::program, bool is_on_host = false) {
    const Call call = next_call("cudaMalloc");
    tell(event::AllocationRefused{call, size, is_on_host, own_context, left, is_on_host ? 0 : total});
    tell(Failure{call, status::out_of_memory, caller, own_context});
  }
  void tensor(Address start, Bytes size, unsigned line) {
    tell(event::TensorMade{
        {.start = start, .size = size, .allocated_at = StackId{line}, .framework = Framework::pytorch}});
  }
};

TEST_F(OutOfMemory, ListsTheHoldersByLineLargestFirst) {
  at(3).device_alloc(30 * mib);
  for (int i = 0; i < 38; ++i) at(4).device_alloc(25 * mib);
  free(at(5).device_alloc(500 * mib));
  at(9).checked();
  refuse(25 * mib, 4 * mib);
  EXPECT_THAT(written(), IsEmpty());
  EXPECT_THAT(findings(1),
              OneFinding("error[out-of-memory]@9 the program ended after cudaMalloc ran out of device",
                         "4.00 MiB of the device's 1.00 GiB", "had allocated 980.00 MiB", "held 40.00 MiB",
                         "950.00 MiB in 38 buffers, allocated here@4 | 30.00 MiB in 1 buffer, allocated here@3",
                         "one place holds 38 buffers"));
}

TEST_F(OutOfMemory, SumsUpTheSmallerHolders) {
  for (int i = 0; i < 8; ++i) device_alloc(100 * mib);
  checked();
  refuse(300 * mib, 200 * mib);
  EXPECT_THAT(findings(1), OneFinding("300.00 MiB from 3 other places", "allocate less"));
}

TEST_F(OutOfMemory, ListsTensorsInPlaceOfTheirPoolsBlocks) {
  const Address block = at(2).device_alloc(1000 * mib);
  for (Bytes i = 0; i < 6; ++i) tensor(block + i * 150 * mib, 100 * mib, 7);
  refuse(200 * mib, 24 * mib, Failure::Caller::library);
  EXPECT_THAT(findings(1), ElementsAre(AllOf(HasSubstr("600.00 MiB in 6 tensors, allocated here@7"),
                                             HasSubstr("PyTorch's pool kept 400.00 MiB unused"),
                                             HasSubstr("not in one piece"), Not(HasSubstr("@2")))));
}

TEST_F(OutOfMemory, BlamesOtherProcesses) {
  checked();
  refuse(100 * mib);
  EXPECT_THAT(findings(1), OneFinding("other processes", "held 1.00 GiB", "nvidia-smi"));
}

TEST_F(OutOfMemory, NamesOtherProcessesWhereTheyAreKnown) {
  const Call call = checked().next_call("cudaMalloc");
  const std::vector<GpuProcess> others = {{70, "", 100 * mib}, {71, "train", 800 * mib}};
  tell(event::AllocationRefused{call, 100 * mib, false, own_context, 24 * mib, total, others, 100 * mib});
  tell(Failure{call, status::out_of_memory});
  EXPECT_THAT(findings(1),
              OneFinding("2 other processes held 900.00 MiB: 800.00 MiB in train (pid 71), 100.00 MiB in (pid 70)",
                         "| CUDA itself (contexts, code, arrays, pools) held 100.00 MiB"));
}

TEST_F(OutOfMemory, AContextThatFindsNoRoom) {
  const Call call = checked().next_call("cudaSetDevice");
  tell(event::AllocationRefused{call});
  tell(Failure{call, status::out_of_memory});
  EXPECT_THAT(findings(1), OneFinding("after cudaSetDevice ran out", "no room even for a context"));
}

TEST_F(OutOfMemory, NamesANegativeSize) {
  checked();
  refuse(~Bytes{0} - 99, total);
  EXPECT_THAT(findings(1), OneFinding("the size is negative"));
}

TEST_F(OutOfMemory, PinnedMemoryHasHoldersOfItsOwn) {
  device_alloc(900 * mib);
  at(4).allocate(Allocation::Kind::pinned, 64 * mib);
  checked();
  refuse(64 * mib, 0, Failure::Caller::program, true);
  EXPECT_THAT(findings(1), ElementsAre(AllOf(HasSubstr("pinned host memory"), HasSubstr("64.00 MiB in 1 buffer"),
                                             Not(HasSubstr("900")))));
}

TEST_F(OutOfMemory, ADroppedResultIsOneUncheckedErrorWithTheHolders) {
  at(4).device_alloc(1000 * mib);
  refuse(100 * mib);
  EXPECT_THAT(findings(1), OneFinding("error[unchecked-error]", "1000.00 MiB in 1 buffer, allocated here@4"));
}

TEST_F(OutOfMemory, OnlyTheLastFailureCountsAlsoIfItIsFetched) {
  at(4).checked();
  refuse(100 * mib);
  at(5);
  refuse(50 * mib);
  device_alloc(16);
  get_last_error(status::out_of_memory);
  EXPECT_THAT(findings(1), OneFinding("error[out-of-memory]@5", "50.00 MiB"));
}

TEST_F(OutOfMemory, AcceptsAProgramThatSucceeds) {
  checked();
  refuse(100 * mib);
  EXPECT_THAT(findings(0), IsEmpty());
}

TEST_F(OutOfMemory, AcceptsARetryWhateverTheExitStatus) {
  at(4).checked();
  refuse(100 * mib);
  at(4).device_alloc(50 * mib);
  EXPECT_THAT(findings(1), IsEmpty());
}

TEST_F(OutOfMemory, AcceptsAProgramThatGoesOnWorking) {
  const Address buffer = device_alloc(64);
  checked();
  refuse(100 * mib);
  memset(buffer, 64);
  EXPECT_THAT(findings(1), IsEmpty());
}

}  // namespace
}  // namespace cuvet
