#include <random>

#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

class InAPool : public Program {
 public:
  Address make(Bytes offset, Bytes size, bool is_for_graph = false, Framework framework = Framework::pytorch) {
    tell(event::TensorMade{{.start = block + offset,
                            .size = size,
                            .allocated_at = next_call("").stack,
                            .framework = framework,
                            .is_for_graph = is_for_graph}});
    return block + offset;
  }
  void drop(Address tensor) { tell(event::TensorFreed{tensor, next_call("").stack}); }
  static Configuration threads(std::uint32_t count) { return {{1}, {count}}; }

  // The newest launch logs an access through its first argument, which it was given these bounds for.
  void log_access(Address address, Address start, Bytes size) {
    FailedAccess access = access_at(address, argument(1));
    std::tie(access.object_start, access.object_size) = std::tie(start, size);
    log(access);
  }
  // Its index is loaded, so nothing is foreseen.
  std::shared_ptr<Kernel> scatter() {
    return compiled("_Z7scatterPfPKm", 2,
                    "ld.global.u64 %x0, [%a1]; mad.lo.u64 %x1, %x0, 4, %a0; st.global.f32 [%x1], %f0;");
  }

  const Address block = device_alloc(1 << 21);
};

TEST_F(InAPool, AnOverrunIntoTheNextTensorNamesBoth) {
  const Address in = make(0, 4096);
  at(5);
  const Address out = make(4096, 512);
  make(4608, 1000);
  launch(copier(), {out, in}, threads(200));
  EXPECT_THAT(findings(), OneFinding("error[buffer-overflow]", "the tensor was allocated here, 512 bytes@5",
                                     "lands in a 1,000-byte PyTorch tensor"));
}

TEST_F(InAPool, BoundsAreExactToTheByteForAViewToo) {
  const Address in = make(0, 4096), out = make(4096, 400);
  launch(copier(), {out + 40, in}, threads(90));
  EXPECT_THAT(written(), IsEmpty());
  launch(copier(), {out + 40, in}, threads(91));
  EXPECT_THAT(findings(), ElementsAre(AllOf(HasSubstr("just past the end"), Not(HasSubstr("lands in")))));
}

TEST_F(InAPool, AFreedTensorDanglesUntilItsPlaceIsTaken) {
  const Address in = make(0, 400), out = make(512, 400);
  drop(in);
  make(0, 400);
  launch(copier(), {out, in}, threads(100));
  EXPECT_THAT(written(), IsEmpty());
  at(7);
  drop(in);
  launch(copier(), {out, in}, threads(100));
  EXPECT_THAT(findings(),
              OneFinding("error[dangling-pointer]", "a 400-byte PyTorch tensor", "PyTorch freed it here@7"));
}

TEST_F(InAPool, ALateRecordIsJudgedByTheTensorsOfItsLaunch) {
  instruments = true;
  at(3);
  const Address out = make(0, 400);
  launch(scatter(), {out, make(512, 8)});
  drop(out);
  make(0, 500);
  log_access(out + 400, out, 400);
  EXPECT_THAT(findings(), OneFinding("error[buffer-overflow]", "the tensor was allocated here, 400 bytes@3"));
}

TEST_F(InAPool, ALateRecordFindsTheFreedTensorWhosePlaceWasTaken) {
  instruments = true;
  const Address out = make(0, 400);
  drop(out);
  launch(scatter(), {out, make(512, 8)});
  make(0, 500);
  log_access(out + 16, {}, 0);
  EXPECT_THAT(findings(), OneFinding("error[dangling-pointer]", "a 400-byte PyTorch tensor"));
}

TEST_F(InAPool, AGraphKeepsItsOwnTensorsAsTheyWereRecorded) {
  const Address in = make(0, 400, true), out = make(512, 400, true);
  const GraphKernel node = record(copier(), {out, in}, threads(100));
  drop(in);
  drop(out);
  make(0, 8, true);
  launch_graph(instantiate({{node}}));
  // What a replay leaves in a freed tensor may be read.
  launch(copier(), {make(4096, 400), out}, threads(100));
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(InAPool, AGraphsOwnTensorHasBounds) {
  const Address in = make(0, 512, true), out = make(512, 400, true);
  const GraphKernel node = record(copier(), {out, in}, threads(101));
  drop(out);
  make(512, 4096, true);
  launch_graph(instantiate({{node}}));
  EXPECT_THAT(findings(), OneFinding("error[buffer-overflow]", "400 bytes"));
}

TEST_F(InAPool, AGraphDoesNotKeepAnOrdinaryTensor) {
  const Address in = make(0, 400), out = make(512, 400, true);
  const Handle graph = instantiate({{record(copier(), {out, in}, threads(100))}});
  launch_graph(graph);
  EXPECT_THAT(written(), IsEmpty());
  drop(in);
  launch_graph(graph);
  EXPECT_THAT(findings(), OneFinding("error[dangling-pointer]", "the graph keeps the address"));
}

TEST_F(InAPool, ACopyHasTheTensorsBoundsAndMayBePartial) {
  const Address tensor = make(0, 400), host = host_alloc(4096);
  upload(tensor, host, 100);
  launch(copier(), {make(512, 400), tensor}, threads(100));
  download(host, make(1024, 400), 400);
  upload(make(2048, 400, false, Framework::cupy), host, 512);
  EXPECT_THAT(written(), IsEmpty());
  upload(tensor, host, 404);
  EXPECT_THAT(findings(), OneFinding("error[copy-overflow]", "a 400-byte PyTorch tensor"));
}

TEST_F(InAPool, AWordAroundTheLastElementMayBeUpdated) {
  launch(compiled("_Z3addPt", 1, "ld.global.f32 %f0, [%a0+4]; st.global.f32 [%a0+4], %f0;"), {make(0, 6)});
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(InAPool, TensorsGoWithTheirBlock) {
  const Address in = make(0, 8);
  free(block);
  tell(event::Allocated{{Allocation::Kind::device, block, 4096}});
  launch(copier(), {in + 2048, in}, threads(100));
  EXPECT_THAT(findings(), IsEmpty());
}

TEST(TensorsInMappings, OneMaySpanSeveral) {
  Memory memory;
  const Address start{0x7f00'0000'0000};
  for (const Bytes offset : {Bytes{0}, Bytes{4096}}) memory.add({Allocation::Kind::mapped, start + offset, 4096});
  memory.add_tensor({.start = start + 512, .size = 5000, .framework = Framework::pytorch});
  EXPECT_EQ(memory.bounds_of(start + 5000).start, start + 512);
  EXPECT_EQ(memory.bounds_of(start + 5511).size, 5000);
  EXPECT_FALSE(memory.bounds_of(start + 5512).is_of_tensor);
  EXPECT_EQ(memory.extents().size(), 1);
}

TEST(TensorsOfThePresent, AreThoseOfAPlainList) {
  Memory memory;
  const Address start{0x7f00'0000'0000};
  constexpr Bytes unit = 512, units = 64;
  memory.add({Allocation::Kind::device, start, 2 * units * unit});
  std::map<Address, Bytes> live;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat
  for (int step = 0; step < 4000; ++step) {
    const Address at = start + random() % units * unit, probe = start + random() % (2 * units) * unit / 2;
    if (const Bytes size = random() % (4 * unit) + 1; random() % 3 != 0) {
      std::erase_if(live,
                    [&](const auto& other) { return other.first < at + size && at < other.first + other.second; });
      memory.add_tensor({.start = at, .size = live[at] = size, .framework = Framework::pytorch});
    } else {
      memory.free_tensor(at, StackId::none);
      live.erase(at);
    }
    const auto holder =
        std::ranges::find_if(live, [&](const auto& other) { return probe - other.first < other.second; });
    const Allocation* found = memory.find(probe);
    ASSERT_EQ(found != nullptr && found->is_tensor() ? found->size : 0, holder != live.end() ? holder->second : 0);
  }
}

TEST(TensorsOfThePast, AForgottenOneIsUnknownAndNotFreed) {
  Memory memory;
  const Address start{0x7f00'0000'0000};
  memory.add({Allocation::Kind::device, start, 4096});
  memory.add_tensor({.start = start, .size = 400, .framework = Framework::pytorch});
  const Moment then = memory.now();
  for (std::size_t i = 0; i <= Tensors::max_past; ++i) {
    memory.free_tensor(start, StackId::none);
    memory.add_tensor({.start = start, .size = 8, .framework = Framework::pytorch});
  }
  const Memory::AsOf as_of(memory, {then});
  EXPECT_TRUE(memory.find(start)->is_pool_block());
  EXPECT_EQ(memory.find_freed(start), nullptr);
}

TEST_F(InAPool, AnUnreadableArgumentNamesTheKernelAndItsParameters) {
  const auto k = kernel("_Z5saxpyPfi", 2);
  tell(event::ArgumentUnreadable{{next_call("cuLaunchKernel"), k.get(), {}}, 1, block});
  EXPECT_THAT(written(), IsEmpty());
  tell(event::ArgumentUnreadable{{next_call("cuLaunchKernel"), k.get(), {}}, 1, Address{0x21}});
  EXPECT_THAT(findings(), OneFinding("error[invalid-pointer]", "kernel `saxpy` has no value for parameter 2 of 2",
                                     "(float*, int)"));
}

}  // namespace
}  // namespace cuvet
