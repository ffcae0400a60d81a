import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Stream;
import javax.lang.model.element.Element;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.TypeElement;
import javax.lang.model.util.ElementFilter;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/** Build JAR FLAGS PROGRAM [SOURCE]...: compiles a program whose public class may have any name into a runnable jar. */
public final class Build {
  private static final JavaCompiler JAVAC = ToolProvider.getSystemJavaCompiler();

  public static void main(String[] args) throws IOException {
    Path classes = Files.createTempDirectory("classes");
    List<String> options = new ArrayList<>(List.of("-proc:none", "-d", classes.toString()));
    if (!args[1].isBlank()) options.addAll(List.of(args[1].trim().split(" +")));
    List<JavaFileObject> sources = new ArrayList<>(List.of(namedAfterItsClass(read(args[2]))));
    for (int at = 3; at < args.length; at++) sources.add(source(args[at], read(args[at])));

    int[] errors = {0};
    JavacTask task = (JavacTask) JAVAC.getTask(null, null, problem -> {
      System.err.println(problem);
      if (problem.getKind() == javax.tools.Diagnostic.Kind.ERROR) errors[0]++;
    }, options, null, sources);
    CompilationUnitTree program = task.parse().iterator().next();
    if (errors[0] > 0) System.exit(1);
    List<TypeElement> starts = new ArrayList<>();
    for (Element type : task.analyze()) findMain(type, starts);
    if (errors[0] > 0) System.exit(1);
    if (starts.isEmpty()) {
      System.err.println("error: no class has a method main(String[] args)");
      System.exit(1);
    }
    var trees = com.sun.source.util.Trees.instance(task);
    starts.sort(Comparator.comparing((TypeElement type) -> trees.getPath(type).getCompilationUnit() != program)
        .thenComparing(type -> !type.getModifiers().contains(Modifier.PUBLIC))
        .thenComparing(type -> !type.getSimpleName().contentEquals("Main")));
    String start = task.getElements().getBinaryName(starts.get(0)).toString();
    task.generate();
    if (errors[0] > 0) System.exit(1);
    writeJar(Path.of(args[0]), classes, start);
  }

  /** javac refuses the byte order mark that some editors write. */
  private static String read(String path) throws IOException {
    return new String(Files.readAllBytes(Path.of(path)), StandardCharsets.UTF_8).replaceFirst("^\uFEFF", "");
  }

  private static JavaFileObject namedAfterItsClass(String text) throws IOException {
    JavacTask task = (JavacTask) JAVAC.getTask(null, null, problem -> {}, null, null, List.of(source("Main.java", text)));
    for (Tree tree : task.parse().iterator().next().getTypeDecls()) {
      if (!(tree instanceof ClassTree)) continue;
      ClassTree type = (ClassTree) tree;
      if (type.getModifiers().getFlags().contains(Modifier.PUBLIC)) return source(type.getSimpleName() + ".java", text);
    }
    return source("Main.java", text);
  }

  private static JavaFileObject source(String name, String text) {
    URI uri = Path.of(name).toUri();
    return new SimpleJavaFileObject(uri, JavaFileObject.Kind.SOURCE) {
      @Override
      public CharSequence getCharContent(boolean ignoreErrors) {
        return text;
      }

      @Override
      public String getName() {
        return name;
      }
    };
  }

  private static void findMain(Element element, List<TypeElement> found) {
    if (!(element instanceof TypeElement)) return;
    for (var method : ElementFilter.methodsIn(element.getEnclosedElements())) {
      String parameters = method.getParameters().isEmpty() ? "" : method.getParameters().get(0).asType().toString();
      boolean isStart = method.getSimpleName().contentEquals("main") && method.getParameters().size() <= 1;
      // Since Java 25 it needs no parameter.
      if (isStart && (parameters.matches("java\\.lang\\.String(\\[]|\\.\\.\\.)") || parameters.isEmpty() && Runtime.version().feature() >= 25))
        found.add((TypeElement) element);
    }
    for (Element inner : element.getEnclosedElements()) findMain(inner, found);
  }

  private static void writeJar(Path path, Path classes, String start) throws IOException {
    Manifest manifest = new Manifest();
    manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
    manifest.getMainAttributes().put(Attributes.Name.MAIN_CLASS, start);
    try (JarOutputStream jar = new JarOutputStream(Files.newOutputStream(path), manifest);
        Stream<Path> files = Files.walk(classes)) {
      for (Path file : (Iterable<Path>) files.filter(Files::isRegularFile)::iterator) {
        jar.putNextEntry(new JarEntry(classes.relativize(file).toString()));
        Files.copy(file, jar);
      }
    }
  }
}
