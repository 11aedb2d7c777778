<?xml version="1.0" encoding="UTF-8"?>
<Catch name="b2">
  <Group name="b2">
    <TestCase name="Sums" filename="b.cpp" line="9">
      <BenchmarkResults name="small" samples="5" resamples="100" iterations="2920" clockResolution="87.41" estimatedDuration="423400">
        <!--All values in nano seconds-->
        <mean value="29.0258" lowerBound="27.9236" upperBound="31.1848" ci="0.95"/>
        <standardDeviation value="2.09165" lowerBound="0.126669" upperBound="2.66377" ci="0.95"/>
        <outliers variance="0.175929" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <BenchmarkResults name="a benchmark whose name is so long that it has to be wrapped over several lines of the table, 100" samples="5" resamples="100" iterations="1" clockResolution="87.41" estimatedDuration="1.32046e+06">
        <!--All values in nano seconds-->
        <mean value="274571" lowerBound="269423" upperBound="284014" ci="0.95"/>
        <standardDeviation value="8691.97" lowerBound="3638.37" upperBound="11621" ci="0.95"/>
        <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <Section name="inner" filename="b.cpp" line="10">
        <BenchmarkResults name="small" samples="5" resamples="100" iterations="356" clockResolution="87.41" estimatedDuration="437880">
          <!--All values in nano seconds-->
          <mean value="243.529" lowerBound="243.285" upperBound="243.632" ci="0.95"/>
          <standardDeviation value="0.16077" lowerBound="0.0663683" upperBound="0.214674" ci="0.95"/>
          <outliers variance="0.16" lowMild="1" lowSevere="0" highMild="0" highSevere="0"/>
        </BenchmarkResults>
        <OverallResults successes="0" failures="0" expectedFailures="0"/>
      </Section>
      <OverallResult success="true"/>
    </TestCase>
    <TestCase name="Other sums, in a test case whose name is also too long for a single line of the console" filename="b.cpp" line="11">
      <BenchmarkResults name="small" samples="5" resamples="100" iterations="35" clockResolution="87.41" estimatedDuration="443800">
        <!--All values in nano seconds-->
        <mean value="2498.26" lowerBound="2491.43" upperBound="2504.26" ci="0.95"/>
        <standardDeviation value="7.2405" lowerBound="5.45834" upperBound="8.90215" ci="0.95"/>
        <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="0"/>
      </BenchmarkResults>
      <BenchmarkResults name="bad">
        <failed message="no"/>
      </BenchmarkResults>
      <OverallResult success="true"/>
    </TestCase>
    <OverallResults successes="0" failures="0" expectedFailures="0"/>
    <OverallResultsCases successes="2" failures="0" expectedFailures="0"/>
  </Group>
  <OverallResults successes="0" failures="0" expectedFailures="0"/>
  <OverallResultsCases successes="2" failures="0" expectedFailures="0"/>
</Catch>
