import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDate;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Uses the server at the URL in the first argument through JDBC, and prints what it gets. */
public class JdbcClient {
  public static void main(String[] args) throws SQLException {
    try (Connection conn = DriverManager.getConnection(args[0]);
        Connection writer = DriverManager.getConnection(args[0]);
        Statement statement = conn.createStatement()) {
      statement.execute("CREATE TABLE events (n INT PRIMARY KEY, note VARCHAR(8) DEFAULT 'none')");
      statement.execute("CREATE FUNCTION twice(n INT) RETURNS INT LANGUAGE sql AS $$ SELECT n * 2 $$");
      bind(conn);
      describe(conn.getMetaData());
      stream(conn, writer);
      statement.execute("DROP FUNCTION twice");
      System.out.println("dropped");
    }
  }

  static void bind(Connection conn) throws SQLException {
    try (PreparedStatement query = conn.prepareStatement("SELECT twice(?) AS n, ? AS s, ? AS x, ? AS d, ? AS a")) {
      query.setInt(1, 21);
      query.setString(2, "it's");
      query.setBigDecimal(3, new BigDecimal("1.50"));
      query.setObject(4, LocalDate.of(2024, 2, 29));
      query.setArray(5, conn.createArrayOf("int4", new Integer[] {1, null}));
      print("bound", query.executeQuery(), "n", "s", "x", "d");
      // From the fifth run on, the driver names the statement and asks for binary values.
      for (int i = 0; i < 5; i++) {
        query.executeQuery().close();
      }
      print("bound", query.executeQuery(), "n", "s", "x", "d");
    }
  }

  static void describe(DatabaseMetaData meta) throws SQLException {
    print("table", meta.getTables(null, "public", "%", new String[] {"TABLE"}), "TABLE_NAME", "TABLE_TYPE");
    print("column", meta.getColumns(null, null, "events", "%"), "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "IS_NULLABLE", "COLUMN_DEF");
    print("key", meta.getPrimaryKeys(null, null, "events"), "COLUMN_NAME", "PK_NAME");
    print("index", meta.getIndexInfo(null, null, "events", false, false), "COLUMN_NAME", "INDEX_NAME");
    print("foreign key", meta.getImportedKeys(null, null, "events"), "FK_NAME");
    print("function", meta.getFunctions(null, "public", "%"), "FUNCTION_NAME");
    print("argument", meta.getFunctionColumns(null, "public", "twice", "%"), "COLUMN_NAME", "TYPE_NAME");
    print("schema", meta.getSchemas(null, "pub%"), "TABLE_SCHEM");
    System.out.println("types " + meta.getTypeInfo().next());
  }

  static void stream(Connection conn, Connection writer) throws SQLException {
    ScheduledExecutorService canceller = Executors.newSingleThreadScheduledExecutor();
    conn.setAutoCommit(false);
    try (Statement live = conn.createStatement(); Statement insert = writer.createStatement()) {
      insert.execute("INSERT INTO events (n) VALUES (1)");
      live.setFetchSize(1);
      ResultSet rows = live.executeQuery("SELECT twice(n) AS n FROM events EMIT CHANGES");
      insert.execute("INSERT INTO events (n) VALUES (2)");
      for (int i = 0; i < 2 && rows.next(); i++) {
        System.out.println("live " + rows.getString("op") + " " + rows.getInt("n"));
      }
      // Statement.cancel does nothing between fetches, and the server ignores a request that precedes one.
      org.postgresql.PGConnection session = conn.unwrap(org.postgresql.PGConnection.class);
      canceller.scheduleWithFixedDelay(() -> cancel(session), 50, 2000, TimeUnit.MILLISECONDS);
      rows.next();
    } catch (SQLException error) {
      System.out.println("cancelled " + error.getSQLState());
    } finally {
      canceller.shutdownNow();
    }
    conn.rollback();
    conn.setAutoCommit(true);
  }

  static void cancel(org.postgresql.PGConnection session) {
    try {
      session.cancelQuery();
    } catch (SQLException error) {
      throw new IllegalStateException(error);
    }
  }

  static void print(String what, ResultSet rows, String... columns) throws SQLException {
    try (rows) {
      while (rows.next()) {
        StringBuilder line = new StringBuilder(what);
        for (String column : columns) {
          line.append(' ').append(rows.getString(column));
        }
        System.out.println(line);
      }
    }
  }
}
