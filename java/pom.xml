<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars that building and testing need. `scripts/fetch-jars NAME` copies a profile's to target/jars/NAME. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>rsc</groupId>
  <artifactId>jars</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <profiles>
    <profile>
      <!-- Android's classes at API 24, the oldest level that the library runs on. -->
      <id>android</id>
      <dependencies>
        <dependency>
          <groupId>org.robolectric</groupId>
          <artifactId>android-all</artifactId>
          <version>7.0.0_r1-robolectric-r1</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>junit</id>
      <dependencies>
        <dependency>
          <groupId>junit</groupId>
          <artifactId>junit</artifactId>
          <version>4.13.2</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>checkstyle</id>
      <dependencies>
        <dependency>
          <groupId>com.puppycrawl.tools</groupId>
          <artifactId>checkstyle</artifactId>
          <version>10.21.4</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
