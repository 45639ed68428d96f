<?xml version="1.0" encoding="UTF-8"?>
<!-- The classpath of HBase, and of the HDFS and ZooKeeper servers that it depends on. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>groundtrack.services</groupId>
  <artifactId>hbase</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.hbase</groupId>
      <artifactId>hbase-server</artifactId>
      <version>2.6.4-hadoop3</version>
    </dependency>
    <!-- WebHDFS needs JAX-RS 1, which HBase leaves out of its Hadoop. -->
    <dependency>
      <groupId>javax.ws.rs</groupId>
      <artifactId>jsr311-api</artifactId>
      <version>1.1.1</version>
    </dependency>
  </dependencies>

  <dependencyManagement>
    <dependencies>
      <!-- Hadoop and ZooKeeper ask for different Nettys. All of its modules must be of one version. -->
      <dependency>
        <groupId>io.netty</groupId>
        <artifactId>netty-bom</artifactId>
        <version>4.1.118.Final</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>
</project>
