#include "model/graph_order.hpp"
#include "tests/rules/program.hpp"

namespace cuvet {
namespace {

class StreamOrder : public Program {
 public:
  StreamOrder() {
    options.thorough = true;
    for (const Stream& side : {one, two}) tell(event::StreamCreated{side, false});
  }

  StreamOrder& on(const Stream& chosen) {
    stream = chosen;
    return *this;
  }
  // `each` acts on %x0, the address of the thread's float in the first argument.
  std::shared_ptr<Kernel> elementwise(const std::string& each) {
    return compiled("", 2, "mad.lo.u64 %x0, %i, 4, %a0; " + each);
  }
  void run_on(const std::shared_ptr<Kernel>& k, Address first, std::uint32_t threads = 1000, Address second = {}) {
    launch(k, {first, second}, {{}, {threads}});
  }
  void copy_async(Address to, Address from, Bytes size) {
    copy({.call = {}, .to = {to}, .from = Side{from}, .width = size, .asynchronous = true});
  }
  void order(const Stream& first, const Stream& second) {
    tell(event::EventRecorded{Handle{3}, first});
    tell(event::StreamWaits{second, Handle{3}});
  }
  void free_async(Address start) { tell(event::Freeing{next_call("cudaFreeAsync"), start, stream}); }

  // Each node runs `writer` on one float of `data`.
  GraphContents parallel_writers(Bytes count) {
    GraphContents graph;
    for (Bytes i = 0; i < count; ++i)
      graph.shape.nodes.push_back(graph.kernels.emplace_back(record(writer, {data + 4 * (i % 1000), {}}, {})).node);
    return graph;
  }
  [[nodiscard]] std::set<std::string> unchecked() const {
    std::set<std::string> all;
    for (const auto& [gap, count] : gaps) all.insert(gap.what);
    return all;
  }

  const Stream legacy{own_context}, one{own_context, Handle{10}}, two{own_context, Handle{11}};
  const Address data = device_alloc(4000), other = device_alloc(4000), flag = device_alloc(4);
  const Address pinned = allocate(Allocation::Kind::pinned, 4000), pageable = host_alloc(4000);
  const std::shared_ptr<Kernel> writer = elementwise("st.global.f32 [%x0], %f0;"),
                                reader = elementwise("ld.global.f32 %f0, [%x0];"),
                                adder = elementwise("atom.global.add.f32 %f0, [%x0], %f0;"),
                                setter = elementwise("membar.gl; st.volatile.global.u32 [%a0], %r0;"),
                                waiter = elementwise(
                                    "again: ld.volatile.global.u32 %r0, [%a0]; setp.eq.u32 %p0, %r0, 0; "
                                    "@%p0 bra again;");
};

TEST_F(StreamOrder, ALaunchThatLeftOutItsStreamIsOneFinding) {
  for (int frame = 0; frame < 3; ++frame) {
    on(one).at(20);
    run_on(writer, data);
    on(legacy).at(30).launch(copier(), {other, data}, {{}, {1000}});
    on(one).copy_async(pinned, other, 4000);
    tell(event::StreamFinished{one, checker.now()});
  }
  EXPECT_THAT(findings(), OneFinding("warning[async-hazard]@30 kernel `copy` is not ordered after", "its argument 2",
                                     "launched here@20", "give this launch stream 0xa"));
  EXPECT_EQ(count_of_first(), 3);
}

TEST_F(StreamOrder, AWriteAfterARead) {
  on(one).run_on(reader, data);
  on(two).copy_async(data, pinned, 4000);
  EXPECT_THAT(findings(), OneFinding("which reads its destination", "cudaEventRecord on stream 0xa"));
}

TEST_F(StreamOrder, AcceptsReadsAtomicsAndDisjointParts) {
  for (const auto& [k, buffer] : {std::pair(reader, data), std::pair(adder, other)}) {
    on(one).run_on(k, buffer);
    on(two).run_on(k, buffer, 999);
  }
  synchronize();
  on(one).run_on(writer, data, 500);
  on(two).run_on(writer, data + 2000, 500);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(StreamOrder, AnAtomicBesideAMemset) {
  on(legacy).memset(data, 4000);
  on(one).run_on(adder, data);
  EXPECT_THAT(findings(), OneFinding("not ordered after cudaMemset", "updates"));
}

TEST_F(StreamOrder, PartsThatOverlapByOneElement) {
  on(one).run_on(writer, data, 500);
  on(two).run_on(reader, data + 1996, 500);
  EXPECT_THAT(findings(), OneFinding("offset 1,996"));
}

TEST_F(StreamOrder, FindsTheThreadThatReachesTheMiddle) {
  on(one).run_on(writer, data);
  on(two).copy_async(pinned, data + 1200, 40);
  EXPECT_THAT(findings(), OneFinding("offset 1,236"));
}

TEST_F(StreamOrder, FindsTheThreadInALoopThatStridesOverTheGrid) {
  on(one).run_on(elementwise("add.u64 %x1, %a0, 4000; again: st.global.f32 [%x0], %f0; add.u64 %x0, %x0, 400; "
                             "setp.lt.u64 %p0, %x0, %x1; @%p0 bra again;"),
                 data, 100);
  on(two).run_on(reader, data + 2120, 10);
  EXPECT_THAT(findings(), OneFinding("offset 2,120"));
}

TEST_F(StreamOrder, AcceptsAnInteriorBesideItsBoundaryAndInterleavedElements) {
  on(one).run_on(elementwise("sub.u64 %x1, %i, 10; setp.ge.u64 %p0, %x1, 980; @%p0 st.global.f32 [%x0], %f0;"), data);
  on(two).run_on(writer, data + 40, 980);
  const auto every_other = compiled("", 2, "mad.lo.u64 %x0, %i, 8, %a0; st.global.f32 [%x0], %f0;");
  on(one).run_on(every_other, other, 500);
  on(two).run_on(every_other, other + 4, 500);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(StreamOrder, AGatherFromABufferThatIsWrittenWhole) {
  const auto gather = elementwise("ld.global.u32 %r0, [%x0]; mad.wide.u32 %x1, %r0, 4, %a1; ld.global.f32 %f0, [%x1];");
  on(one).run_on(writer, data, 500);
  on(two).run_on(gather, other, 1000, data);
  EXPECT_THAT(written(), IsEmpty());
  synchronize();
  on(one).run_on(writer, data);
  on(two).run_on(gather, other, 1000, data);
  EXPECT_THAT(findings(), OneFinding("not ordered after"));
}

TEST_F(StreamOrder, AWriteThatDependsOnDataNeedsTheWholeBufferAgainstIt) {
  const auto sieve = elementwise(
      "ld.global.u32 %r0, [%x0]; setp.eq.u32 %p0, %r0, 0; @%p0 bra over; mad.lo.u64 %x1, %i, 4, %a1; "
      "st.global.f32 [%x1], %f0; over:");
  on(one).run_on(sieve, other, 1000, data);
  on(two).run_on(sieve, other, 999, data);
  on(two).run_on(reader, data, 500);
  EXPECT_THAT(written(), IsEmpty());
  on(two).run_on(reader, data);
  EXPECT_THAT(findings(), OneFinding("which may write"));
}

TEST_F(StreamOrder, AcceptsAWordThatEndsASearchEarly) {
  for (const std::string set : {"st.global.u32 [%a1], 1;", "atom.global.exch.b32 %r0, [%a1], 1;"}) {
    const auto search = elementwise(
        "ld.global.u32 %r0, [%a1]; setp.ne.u32 %p0, %r0, 0; @%p0 bra over; ld.global.u32 %r0, [%x0]; "
        "setp.eq.u32 %p0, %r0, 0; @%p0 bra over; " +
        set + " over:");
    on(one).run_on(search, data, 1000, flag);
    on(two).run_on(search, other, 1000, flag);
    synchronize();
  }
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(StreamOrder, AcceptsAnOutputThatAnArgumentTurnsOff) {
  const auto optional = elementwise("setp.eq.u64 %p0, %a1, 0; @%p0 bra over; st.global.f32 [%x0], %f0; over:");
  on(one).run_on(optional, data);
  on(two).copy_async(pinned, data, 4000);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(StreamOrder, AcceptsOneGraphOnTwoStreams) {
  const Handle graph = instantiate({.kernels = {record(copier(), {data, data}, {{}, {1000}})}});
  for (const Stream& side : {one, two}) on(side).launch_graph(graph);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(StreamOrder, AcceptsColumnsThatInterleave) {
  on(one).run_on(writer, other);
  for (const auto& [side, offset] : {std::pair(one, Bytes{0}), std::pair(two, Bytes{200})})
    on(side).copy({{}, {data + offset, Claim::device, 400}, {}, 200, 10, 1, {}, true});
  EXPECT_THAT(written(), IsEmpty());
  on(two).run_on(reader, data + 800, 10);
  EXPECT_THAT(findings(), OneFinding("not ordered after cudaMemset"));
}

TEST_F(StreamOrder, AnEventOrdersOnlyWhatCameBeforeItsRecord) {
  on(one).run_on(writer, data);
  order(one, two);
  on(one).run_on(writer, other);
  on(two).run_on(reader, data);
  EXPECT_THAT(written(), IsEmpty());
  on(two).run_on(reader, other);
  EXPECT_THAT(findings(), OneFinding("not ordered after"));
}

TEST_F(StreamOrder, AWaitBeforeTheRecordOrdersNothing) {
  on(one).run_on(writer, data);
  tell(event::StreamWaits{two, Handle{3}});
  tell(event::EventRecorded{Handle{3}, one});
  on(two).run_on(reader, data);
  EXPECT_THAT(findings(), OneFinding("not ordered after"));
}

TEST_F(StreamOrder, ARaceIsFoundBehindThousandsOfLaunches) {
  on(one).run_on(writer, data);
  for (int i = 0; i < 5000; ++i) {
    at(20);
    on(two).run_on(writer, other);
  }
  on(two).run_on(reader, data);
  EXPECT_THAT(findings(), OneFinding("not ordered after"));
}

TEST_F(StreamOrder, OneMissingWaitIsOneFinding) {
  for (const Address buffer : {data, other}) on(one).run_on(writer, buffer);
  for (const Address buffer : {data, other}) on(two).run_on(reader, buffer);
  EXPECT_THAT(findings(), OneFinding("not ordered after"));
}

TEST_F(StreamOrder, AFreeBesideAKernel) {
  const Address first = allocate(Allocation::Kind::pool, 4000), second = allocate(Allocation::Kind::pool, 4000);
  on(one).run_on(adder, first);
  order(one, two);
  on(two).free_async(first);
  on(one).run_on(reader, second);
  on(two).at(40);
  free_async(second);
  EXPECT_THAT(findings(), OneFinding("@40 cudaFreeAsync is not ordered after", "free it on the stream"));
}

TEST_F(StreamOrder, AUseBesideItsAllocation) {
  const Address fresh = allocate(Allocation::Kind::pool, 4000);
  tell(event::AllocatedInOrder{next_call("cudaMallocAsync"), fresh, one});
  on(two).run_on(writer, fresh);
  EXPECT_THAT(findings(), OneFinding("after cudaMallocAsync, which allocates"));
}

TEST_F(StreamOrder, AnUploadFromPageableMemoryHasNotArrived) {
  on(legacy).upload(data, pageable, 4000);
  on(one).run_on(reader, data);
  EXPECT_THAT(findings(), OneFinding("not ordered after cudaMemcpy", "pageable memory"));
}

TEST_F(StreamOrder, AcceptsUploadsThatHaveArrived) {
  const std::vector<std::function<void()>> ways = {
      [&] { upload(other, pageable, 4000); },
      [&] { upload(other, pinned, 4000); },
      [&] { download(pageable, data, 4000); },
      [&] { device_alloc(16); },
      [&] { free(device_alloc(16)); },
      [&] {
        tell(event::StreamFinished{legacy, checker.now()});
      },
      [&] { order(legacy, one); },
  };
  for (const auto& arrive : ways) {
    on(legacy).upload(data, pageable, 4000);
    arrive();
    on(one).run_on(reader, data);
    synchronize();
  }
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(StreamOrder, AcceptsAFlagInWhicheverOrderItsKernelsAreQueued) {
  std::string turns = "1122";
  do {
    int ones = 0, twos = 0;
    for (const char turn : turns) {
      if (turn == '1') ones++ == 0 ? on(one).run_on(writer, data) : on(one).run_on(setter, flag, 1);
      if (turn == '2') twos++ == 0 ? on(two).run_on(waiter, flag, 1) : on(two).run_on(reader, data);
    }
    tell(event::StreamFinished{two, checker.now()});
    on(legacy).run_on(reader, data);
    synchronize();
  } while (std::ranges::next_permutation(turns).found);
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_THAT(gaps.at(0).first.what, HasSubstr("wait for each other through memory"));
}

TEST_F(StreamOrder, AKernelThatPollsOnlyItsOwnMemoryOrdersNothing) {
  on(one).run_on(writer, data);
  on(two).run_on(waiter, flag, 1);
  on(two).run_on(reader, data);
  EXPECT_THAT(findings(), OneFinding("not ordered after"));
}

TEST_F(StreamOrder, AcceptsAFlagThatTheHostMayPoll) {
  on(one).run_on(writer, data);
  on(one).run_on(setter, pinned, 1);
  on(two).run_on(reader, data);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(StreamOrder, AcceptsAWaitForAValue) {
  tell(event::StreamWaitsForUnknown{two});
  on(two).run_on(reader, data);
  on(one).run_on(writer, data);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(StreamOrder, KernelsOfALibraryOrderStreamsOnlyIfBothHaveSome) {
  const auto opaque = kernel("", 2);
  on(one).run_on(writer, data);
  for (const Stream& side : {one, two}) on(side).run_on(opaque, flag);
  on(two).run_on(reader, data);
  synchronize();
  EXPECT_THAT(written(), IsEmpty());
  on(one).run_on(opaque, flag);
  on(one).run_on(writer, data);
  on(two).run_on(reader, data);
  EXPECT_THAT(findings(), OneFinding("not ordered after"));
}

TEST_F(StreamOrder, AcceptsRepeatedWorkAndALaunchThatWasRefused) {
  for (const Stream& side : {one, two}) on(side).run_on(writer, data);
  on(one).checked().launch(writer, {other, {}}, {{}, {1000}}, status::invalid_value);
  get_last_error(status::invalid_value);
  on(two).run_on(reader, other);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(StreamOrder, AGraphBesideAStream) {
  const Handle graph = instantiate({.kernels = {record(reader, {data, {}}, {{}, {1000}})}});
  on(one).run_on(writer, data);
  on(two).at(50).launch_graph(graph);
  EXPECT_THAT(findings(), OneFinding("@50", "was recorded here"));
}

TEST_F(StreamOrder, NodesOfAGraphNeedAPath) {
  GraphContents graph;
  for (const auto& [k, buffer] : {std::pair(writer, data), {writer, other}, {reader, data}}) {
    graph.shape.nodes.push_back(graph.kernels.emplace_back(record(k, {buffer, {}}, {{}, {1000}})).node);
    at(20 + static_cast<unsigned>(graph.kernels.size()));
  }
  const std::vector<Handle> nodes = graph.shape.nodes;
  graph.shape.edges = {{nodes[1], nodes[2]}, {nodes[0], nodes[1]}};
  launch_graph(instantiate(graph));
  EXPECT_THAT(written(), IsEmpty());
  graph.shape.edges.pop_back();
  launch_graph(instantiate(graph));
  EXPECT_THAT(findings(), OneFinding("@22", "nodes of one graph"));
}

TEST_F(StreamOrder, NodesRaceBehindManyThatAreOrdered) {
  GraphContents graph = parallel_writers(100);
  for (std::size_t i = 2; i < 100; ++i) graph.shape.edges.push_back({graph.shape.nodes[i - 1], graph.shape.nodes[i]});
  graph.shape.nodes.push_back(graph.kernels.emplace_back(record(reader, {data, {}}, {})).node);
  graph.shape.edges.push_back({graph.shape.nodes[99], graph.shape.nodes[100]});
  launch_graph(instantiate(graph));
  EXPECT_THAT(findings(), OneFinding("nodes of one graph"));
}

TEST_F(StreamOrder, AGraphThatIsTooLargeIsAGapUnlessItIsAChain) {
  GraphContents graph = parallel_writers(GraphOrder::most_nodes + 1);
  const std::vector<Handle>& nodes = graph.shape.nodes;
  for (std::size_t i = 1; i < nodes.size(); ++i) graph.shape.edges.push_back({nodes[i - 1], nodes[i]});
  launch_graph(instantiate(graph));
  EXPECT_THAT(unchecked(), Not(Contains(HasSubstr("graph"))));
  graph.shape.edges.pop_back();
  launch_graph(instantiate(graph));
  EXPECT_THAT(unchecked(), Contains(HasSubstr("very large graph")));
}

TEST_F(StreamOrder, NodesBesideTooManyOthersAreAGap) {
  launch_graph(instantiate(parallel_writers(33)));
  EXPECT_THAT(unchecked(), IsEmpty());
  launch_graph(instantiate(parallel_writers(34)));
  EXPECT_THAT(unchecked(), ElementsAre(HasSubstr("older work on a buffer")));
}

TEST_F(StreamOrder, NodesThatAHostFunctionMayOrderAreAGap) {
  GraphContents graph = parallel_writers(2);
  graph.runs_host_function = true;
  launch_graph(instantiate(graph));
  EXPECT_THAT(unchecked(), ElementsAre(HasSubstr("wait for each other")));
}

TEST_F(StreamOrder, AGraphThatKeepsChangingIsAGap) {
  const GraphContents contents = parallel_writers(2);
  const Handle graph = instantiate(contents);
  for (int update = 0; update < 9; ++update) {
    EXPECT_THAT(unchecked(), IsEmpty());
    tell(event::GraphUpdated{{}, graph, contents});
    launch_graph(graph);
  }
  EXPECT_THAT(unchecked(), ElementsAre(HasSubstr("first few updates")));
}

TEST_F(StreamOrder, DroppedUsesAreAGapOnlyBesideWorkThatDoesNotWaitForThem) {
  for (Bytes i = 0; i < 40; ++i) on(one).run_on(writer, data + 4 * i, 1);
  order(one, two);
  on(two).run_on(reader, data, 1);
  EXPECT_THAT(unchecked(), IsEmpty());
  on(legacy).run_on(reader, data, 1);
  EXPECT_THAT(unchecked(), ElementsAre(HasSubstr("older work on a buffer")));
}

TEST_F(StreamOrder, WorkThatTheTimelineHasLostIsAGap) {
  on(one).run_on(writer, data);
  for (std::size_t i = 0; i < Precedence::capacity; ++i) {
    at(20);
    on(two).run_on(writer, other);
  }
  EXPECT_THAT(unchecked(), IsEmpty());
  on(two).run_on(reader, data);
  EXPECT_THAT(unchecked(), ElementsAre(HasSubstr("older work on a buffer")));
}

TEST_F(StreamOrder, WorkBehindTooManyWaitsIsAGap) {
  on(legacy).run_on(writer, data);
  for (int i = 0; i < 1000; ++i) {
    at(20);
    on(one).run_on(writer, other);
    order(one, two);
    order(two, one);
  }
  EXPECT_THAT(unchecked(), IsEmpty());
  on(two).run_on(reader, data);
  EXPECT_THAT(unchecked(), ElementsAre(HasSubstr("thousand waits")));
}

TEST_F(StreamOrder, SearchesThatAreGivenUpAreAGap) {
  const auto every_other = compiled("", 2, "mad.lo.u64 %x0, %i, 8, %a0; st.global.f32 [%x0], %f0;");
  for (std::uint32_t step = 0; step < 9; ++step) {
    EXPECT_THAT(unchecked(), IsEmpty());
    at(20);
    on(one).run_on(every_other, data, 400 + step);
    at(30);
    on(two).run_on(every_other, data + 4, 400 + step);
    synchronize();
  }
  EXPECT_THAT(unchecked(), ElementsAre(HasSubstr("too many earlier ones")));
}

TEST_F(StreamOrder, AcceptsAPlainLookAtAWordThatBothUpdateAtomically) {
  const auto improve = elementwise("ld.global.u32 %r0, [%a0]; atom.global.min.u32 %r1, [%a0], %r0;");
  on(one).run_on(improve, flag);
  on(two).run_on(improve, flag, 500);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(StreamOrder, ALoopOverChunksIsRehearsedOnce) {
  std::vector<std::uint64_t> totals;
  for (int step = 0; step < 3; ++step) {
    for (Bytes chunk = 0; chunk < 10; ++chunk) {
      at(20);
      on(chunk % 2 == 0 ? one : two).run_on(writer, data + 400 * chunk, 100);
    }
    synchronize();
    totals.push_back(rehearsals);
  }
  EXPECT_EQ(totals[0], totals[2]);
  EXPECT_THAT(findings(), IsEmpty());
}

}  // namespace
}  // namespace cuvet
