<!-- Resolves the class path of a Neo4j Community server for the tests. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>memkit</groupId>
  <artifactId>neo4j-for-tests</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>neo4j</artifactId>
      <version>5.26.0</version>
    </dependency>
  </dependencies>
</project>
