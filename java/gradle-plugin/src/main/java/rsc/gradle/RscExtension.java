package rsc.gradle;

import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.provider.ListProperty;
import org.gradle.api.provider.Property;

/** The block {@code rsc} of a build script. Nothing in it has to be set. */
public interface RscExtension {
    /** Where the app imports the API from. The default is the package that the Android Gradle Plugin would use. */
    Property<String> getApiPackage();

    /** The API level that scripts are compiled for. The default is {@code renderscriptTargetApi}. */
    Property<Integer> getTargetApi();

    /** Folders of headers, besides the scripts' own. */
    ConfigurableFileCollection getIncludeDirs();

    /** More arguments for {@code rsc java}, such as {@code -DTAPS=9} or {@code -Werror}. */
    ListProperty<String> getOptions();
}
