<?xml version="1.0" encoding="UTF-8"?>
<Catch2TestRun name="b3" rng-seed="2631956457" xml-format-version="3" catch2-version="3.16.0">
  <TestCase name="Other sums, in a test case whose name is also too long for a single line of the console" filename="b.cpp" line="11">
    <BenchmarkResults name="small" samples="5" resamples="100" iterations="9" clockResolution="21.6513" estimatedDuration="111465">
      <!-- All values in nano seconds -->
      <mean value="2625.56" lowerBound="2467.4" upperBound="3099.44" ci="0.95"/>
      <standardDeviation value="315.351" lowerBound="2.06846" upperBound="389.033" ci="0.95"/>
      <outliers variance="0.36534" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
    </BenchmarkResults>
    <BenchmarkResults name="bad">
      <failed message="no"/>
    </BenchmarkResults>
    <Exception filename="b.cpp" line="11">
      no
    </Exception>
    <OverallResult success="false" skips="0"/>
  </TestCase>
  <TestCase name="Sums" filename="b.cpp" line="9">
    <BenchmarkResults name="small" samples="5" resamples="100" iterations="797" clockResolution="21.6513" estimatedDuration="107595">
      <!-- All values in nano seconds -->
      <mean value="26.9872" lowerBound="26.9403" upperBound="27.0527" ci="0.95"/>
      <standardDeviation value="0.061567" lowerBound="0.0338947" upperBound="0.0823263" ci="0.95"/>
      <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="0"/>
    </BenchmarkResults>
    <BenchmarkResults name="a benchmark whose name is so long that it has to be wrapped over several lines of the table, 100" samples="5" resamples="100" iterations="1" clockResolution="21.6513" estimatedDuration="1.24735e+06">
      <!-- All values in nano seconds -->
      <mean value="251928" lowerBound="246600" upperBound="262255" ci="0.95"/>
      <standardDeviation value="7504.31" lowerBound="2521.5" upperBound="10528.4" ci="0.95"/>
      <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="1" highSevere="0"/>
    </BenchmarkResults>
    <Section name="inner" filename="b.cpp" line="10">
      <BenchmarkResults name="small" samples="5" resamples="100" iterations="89" clockResolution="21.6513" estimatedDuration="108580">
        <!-- All values in nano seconds -->
        <mean value="242.915" lowerBound="242.231" upperBound="243.418" ci="0.95"/>
        <standardDeviation value="0.836354" lowerBound="0.373372" upperBound="1.10984" ci="0.95"/>
        <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="0"/>
      </BenchmarkResults>
      <OverallResults successes="0" failures="0" expectedFailures="0" skipped="false"/>
    </Section>
    <OverallResult success="true" skips="0"/>
  </TestCase>
  <OverallResults successes="0" failures="1" expectedFailures="0" skips="0"/>
  <OverallResultsCases successes="1" failures="1" expectedFailures="0" skips="0"/>
</Catch2TestRun>
